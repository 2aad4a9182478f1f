package config

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBrokerURLs(t *testing.T) {
	for text, want := range map[string]string{
		"tcp://mq":                               ": tcp://mq:61616",
		"nio://a:1,nio+ssl://b,auto+nio+ssl://c": ": tcp://a:1 ssl://b:61617 ssl://c:61617",
		"failover:(ssl://a:61617,ssl://b:61617)?timeout=3&jms.prefetchPolicy.all=1":             ": ssl://a:61617 ssl://b:61617",
		"failover:(tcp://a:1?wireFormat.maxInactivityDuration=0)?jms.userName=u&jms.password=p": "u:p tcp://a:1",
		"ssl://a:1?socket.verifyHostName=true":                                                  ": ssl://a:1",
		"(tcp://a:61616,tcp://b:61616)?ha=true&sslEnabled=true&user=u&password=p":               "u:p ssl://a:61616 ssl://b:61616",
		"tcp://a:1?sslEnabled=true;verifyHost=true":                                             ": ssl://a:1",
		"tcp://a:1?sslEnabled=false":                                                            ": tcp://a:1",
		"amqp://a":                                                                              ": amqp://a:5672",
		"amqp+ssl://a/":                                                                         ": amqps://a:5671",
		"stomp+nio+ssl://[::1]:7":                                                               ": stomp+ssl://[::1]:7",
		"stomp://a, stomp://b:1":                                                                ": stomp://a:61613 stomp://b:1",
		"amqp://a,b":                                                                            ": amqp://a:5672 amqp://b:5672",
		"amqp://u:p%2F,@x@a":                                                                    "u:p/,@x amqp://a:5672",
		"failover:amqp://a,amqp://b":                                                            ": amqp://a:5672 amqp://b:5672",
		"failover:(amqp://u:p@a:1?amqp.idleTimeout=9,amqps://b)?randomize=false":                "u:p amqp://a:1 amqps://b:5671",
		"tcp://a:1?jms.clientID=app@host&jms.userName=u&jms.password=a;b=c":                     "u:a;b=c tcp://a:1",
		"failover://(amqp://a)?jms.username=u&jms.password=p":                                   "u:p amqp://a:5672",
	} {
		b, err := ParseBrokerURL(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		}
		equal(t, b.Username+":"+b.Password+" "+strings.Join(b.URLs(), " "), want)
	}
	for text, want := range map[string]string{
		"ssl://a?socket.verifyHostName=false": "always verified",
		"tcp://a,amqp://b":                    "one protocol",
		"mq:5672":                             "not a URL",
		"":                                    "not a URL",
		"mqtt://a":                            "unknown scheme",
		"amqp://":                             "needs a host",
		"amqp://a:70000":                      "port",
		"amqp://a/vhost":                      "no path",
		"amqp://a,stomp://b":                  "one protocol",
		"amqp://u:p@a,amqp://v:p@b":           "different credentials",
		"amqps://a?transport.trustAll=true":   "always verified",
	} {
		if _, err := ParseBrokerURL(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}

func TestRedisURLs(t *testing.T) {
	for text, want := range map[string]Redis{
		"redis://:p@a/3":                {Mode: "single", Addresses: []string{"a:6379"}, DB: 3, Password: "p"},
		"rediss://u:p@a:1":              {Mode: "single", Addresses: []string{"a:1"}, Username: "u", Password: "p", TLS: verifiedTLS()},
		"redis+sentinel://a,b:1/main/2": {Mode: "sentinel", Addresses: []string{"a:26379", "b:1"}, MasterName: "main", DB: 2},
		"rediss+cluster://a,b":          {Mode: "cluster", Addresses: []string{"a:6379", "b:6379"}, TLS: verifiedTLS()},
	} {
		got, err := ParseRedisURL(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		}
		want.Durability = "fsync"
		equal(t, got, want)
	}
	for text, want := range map[string]string{
		"redis://a,b": "several hosts", "redis+sentinel://a": "names the master", "redis+cluster://a/1": "only database 0",
		"redis://a/x": "database number", "rediss://a?skip_verify=true": "no options", "http://a": "unknown scheme",
	} {
		if _, err := ParseRedisURL(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}

func withServers(broker, redis string) string {
	return "name: a\nqueues: {a: {}}\nbroker: {" + broker + "}\nredis: {" + redis + "}\n"
}

func TestManagement(t *testing.T) {
	for management, want := range map[string]Management{
		"http://a/j":                         {URLs: []string{"http://a/j"}, Username: "u", Password: "007"},
		"[http://a/j, http://b:1/j]":         {URLs: []string{"http://a/j", "http://b:1/j"}, Username: "u", Password: "007"},
		"https://v:q@a/j":                    {URLs: []string{"https://a/j"}, Username: "v", Password: "q", TLS: verifiedTLS()},
		"{url: http://a/j, username: other}": {URLs: []string{"http://a/j"}, Username: "other"},
	} {
		c := parse(t, withServers("url: [amqp://a, amqp://b], username: u, password: 007, management: "+management, "url: redis://a"))
		equal(t, c.Broker.Management, want)
	}
}

func TestFiles(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	const files = "password_file: secret, tls: {ca_file: cert.pem, cert_file: cert.pem, key_file: key.pem}"
	dir := t.TempDir()
	for name, content := range map[string][]byte{
		"secret":   []byte("\ufeff pass word\r\n"),
		"cert.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		"key.pem":  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"r.yaml": []byte(withServers("url: amqps://a, "+files+", management: {url: https://a, "+files+"}",
			"url: rediss+sentinel://a/m, sentinel_password_file: secret, "+files) + "console_token_file: secret"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c, err := Load(filepath.Join(dir, "r.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	for _, secret := range []string{c.Broker.Password, c.Broker.Management.Password, c.Redis.Password, c.Redis.SentinelPassword, c.ConsoleToken} {
		equal(t, secret, " pass word")
	}
	connects := func(settings *tls.Config) bool {
		conn, err := (&tls.Dialer{Config: settings}).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
		return err == nil && conn.Close() == nil
	}
	for _, settings := range []*tls.Config{c.Broker.TLS, c.Broker.Management.TLS, c.Redis.TLS} {
		equal(t, connects(settings), true)
		equal(t, len(settings.Certificates), 1)
	}
	equal(t, connects(parse(t, withServers("url: amqps://a", "url: redis://a")).Broker.TLS), false)

	t.Chdir(dir)
	for broker, want := range map[string]string{
		"url: amqp://a, tls: {ca_file: cert.pem}":                      "the url is not encrypted: use amqps://",
		"url: amqps://a, tls: {ca_file: secret}":                       "no PEM certificate",
		"url: amqps://a, tls: {cert_file: cert.pem}":                   "needs both",
		"url: amqps://a, tls: {cert_file: cert.pem, key_file: secret}": "not a PEM certificate and its unencrypted key",
		"url: amqps://a, tls: {insecure: true}":                        "unknown key",
		"url: amqp://a, password_file: missing":                        "no such file",
		"url: amqp://a, password_file: secret, password: x":            "cannot be set beside password",
	} {
		refusal(t, withServers(broker, "url: redis://a"), "r.yaml:3:", want)
	}
}
