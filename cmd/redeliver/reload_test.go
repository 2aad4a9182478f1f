package main

import (
	"fmt"
	"strings"
	"testing"

	"redeliver/config"
	"redeliver/test/rig"
)

func TestKeysNeedingRestart(t *testing.T) {
	pki, other := rig.NewPKI(t), rig.NewPKI(t)
	running := fmt.Sprintf(`name: shop
broker: {url: "amqps://broker", username: me, password: one, tls: {ca_file: %q}}
redis: {url: "rediss://redis/0", tls: {cert_file: %q, key_file: %q}}
queues: {orders: {max_retries: 3}}
`, pki.CA, pki.ServerCert, pki.ServerKey)
	parse := func(text string) *config.Config {
		settings, err := config.Parse("redeliver.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return settings
	}
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(running) }
	for file, want := range map[string]string{
		replace("orders", "mail") + "defaults: {jitter: none}":                    "",
		replace("shop", "store", "redis/0", "redis/1"):                            "name redis",
		replace("password: one", "password: two"):                                 "broker",
		replace(pki.CA, other.CA):                                                 "broker",
		replace(pki.ServerCert, other.ServerCert, pki.ServerKey, other.ServerKey): "redis",
		running + "intake: FAILED.{queue}\ndead_letter: GONE.{queue}":             "dead_letter intake",
		running + "delay_ceiling: 2h\nlisten: 127.0.0.1:1":                        "delay_ceiling listen",
		running + "failures: handler":                                             "failures",
		running + "console_token: sixteen-characters":                             "console_token",
	} {
		if got := strings.Join(keysNeedingRestart(parse(running), parse(file)), " "); got != want {
			t.Errorf("got %q, want %q for\n%s", got, want, file)
		}
	}
}
