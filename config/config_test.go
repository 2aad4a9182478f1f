package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"redeliver/broker"
	"redeliver/redelivery/policy"
)

// head takes lines 1 to 3.
const head = "name: shop\nbroker: {url: amqp://localhost}\nredis: {url: redis://localhost}\n"

const sample = `name: shop
broker:
  url: amqp://localhost:5672
  management: http://localhost:8161/api/jolokia
redis:
  url: redis://localhost:6379/0
  durability: replica
delay_ceiling: 90m
defaults:
  max_retries: 7
  jitter: full
  stale_after: 72h
queues:
  orders: {max_delay: 30s}
  "mail.>": {preset: exchange}
  billing: {delays: [10s, 1m, 10m], stuck_after: 2h, outage: true, rate: 10}
`

func parse(t *testing.T, content string) *Config {
	t.Helper()
	c, err := Parse("r.yaml", []byte(content))
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, content)
	}
	return c
}

func policyOf(t *testing.T, c *Config, queue string) *policy.Policy {
	t.Helper()
	p, _, ok := c.Queues.Match(queue)
	if !ok {
		t.Fatalf("no policy for %s", queue)
	}
	return p
}

func refusal(t *testing.T, content string, wants ...string) string {
	t.Helper()
	_, err := Parse("r.yaml", []byte(content))
	if err == nil {
		t.Fatalf("accepted:\n%s", content)
	}
	for _, want := range wants {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in:\n%v", want, err)
		}
	}
	return err.Error()
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDefaults(t *testing.T) {
	c := parse(t, head+"queues:\n  orders:\n")
	equal(t, *policyOf(t, c, "orders"), policy.Policy{
		InitialDelay: time.Second, Multiplier: 2, MaxDelay: 5 * time.Minute, Jitter: policy.JitterEqual,
		MaxRetries: 50, MaxAge: 24 * time.Hour, StaleAfter: 72 * time.Hour, Ceiling: time.Hour,
	})
	c.Queues = nil
	equal(t, *c, Config{
		Name: "shop", DelayCeiling: time.Hour, Listen: "127.0.0.1:9750",
		Broker: Broker{Protocol: "amqp", Endpoints: []broker.Endpoint{{Address: "localhost:5672"}}},
		Redis:  Redis{Mode: "single", Addresses: []string{"localhost:6379"}, Durability: "fsync"},
		Layout: policy.Layout{Intake: "RETRY.{queue}", DeadLetter: "DEAD.{queue}", Hold: "HOLD.{queue}"},
	})
}

func TestAsPeopleSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sample) }
	for name, content := range map[string]string{
		"CRLF":    replaced("\n", "\r\n"),
		"BOM":     "\ufeff" + sample,
		"UTF-16":  utf16,
		"markers": "---\n" + sample + "---\n",
		"letter case": replaced("max_retries", "Max_Retries", "full", "FULL", "exchange", "Exchange", "30s", "30S",
			"amqp:", "AMQP:", "true", "True"),
		"quoted numbers": replaced(": 7\n", ": \"7\"\n", "rate: 10", "rate: '10'", "true", `"yes"`),
		"durations": replaced("90m", "1h 30m", "72h", "3d", "30s", "30000ms", "10m]", "10 minutes]", "rate: 10",
			"rate: 600/min"),
	} {
		t.Run(name, func(t *testing.T) { equal(t, parse(t, content), parse(t, sample)) })
	}
}

func TestEveryFaultInOneRun(t *testing.T) {
	got := refusal(t, "broker:\n  ulr: x\nredis: {url: redis://h, durability: fsinc}\nqueues:\n  a: {max_dealy: "+
		"1s}\n  a: {}\n  b: {jitter: 7}\n")
	equal(t, strings.Split(got, "\n"), []string{
		"r.yaml:1: name is required, as in `name: shop`",
		"r.yaml:1: broker: url is required, as in `url: tcp://localhost:61616`",
		`r.yaml:2: broker: unknown key "ulr": did you mean "url"?`,
		`r.yaml:3: redis.durability: unknown value "fsinc": did you mean "fsync"?`,
		`r.yaml:5: queues.a: unknown key "max_dealy": did you mean "max_delay"?`,
		`r.yaml:6: queues: duplicate key "a", first set on line 5`,
		`r.yaml:7: queues.b.jitter: unknown value "7": use one of none, full, equal, decorrelated`,
	})
}

func TestRefusals(t *testing.T) {
	const q = "queues: {a: {}}\n"
	for content, want := range map[string]string{
		"": ":1: the file is empty",
		"```yaml\n" + head: ":1: not valid YAML: " +
			"found character that cannot start any token: remove the Markdown fence",
		head + "listen:\u00a0:1\n" + q:                          "not a no-break space",
		"- a":                                                   ":1: needs `key: value` lines",
		head:                                                    "queues is required",
		head + "queues:":                                        ":4: queues: name at least one",
		head + q + "---\nname: b":                               ":5: a second YAML document",
		head + q + "Name: b":                                    `:5: duplicate key "name"`,
		head + q + "listen: 9750":                               ":5: listen: \"9750\" is not a host and port",
		head + "queues:\n\ta: {}":                               "indent with spaces",
		head + "queues:\n  a: {}\n  *.b: {}":                    ":6: not valid YAML",
		head + "queues:\n  >: {}":                               "starts with * or > in quotes",
		head + "queues:\n  a: {max_delay: ${X}}":                `put "${NAME}" in quotes`,
		head + "queues:\n  a: {max_delay:1s}":                   `put a space after "max_delay:"`,
		head + q + "dead_letter: {queue}.dead":                  ":5: not valid YAML",
		head + q + "dead_letter: DEAD":                          "needs {queue} once",
		head + q + "intake: '{queue}'":                          "with a prefix or suffix",
		head + q + "dead_letter: RETRY.x.{queue}":               ":5: dead_letter: the intake cannot be told apart",
		head + q + "dead_letter: HOLD.{queue}":                  "where backlogs are parked",
		head + q + "shared_intake: DEAD.a":                      "cannot be told apart",
		head + q + "shared_intake: A.>":                         "is a wildcard",
		head + q + "shared_intake: DLQ\nintake: R.{queue}":      "cannot be set beside intake",
		head + "queues: {RETRY.a: {}}":                          "is an intake",
		head + "queues: {'a,b': {}}":                            "several destinations",
		head + "queues: {'a::b': {}}":                           "needs shared_intake",
		head + "queues: {'${Q}': {}}":                           "only in values",
		head + "intake: '{queue}.r'\nqueues: {'a.>': {}}":       "a broker cannot match",
		strings.Replace(head, "shop", "'a{b}'", 1) + q:          ":1: name:",
		head + "queues:\n  a: &a {<<: *a}":                      "into itself",
		head + "queues: {a: {max_delay: '${REDELIVER_UNSET}'}}": "REDELIVER_UNSET is not set",
	} {
		refusal(t, content, want)
	}
}

func TestVariablesStayText(t *testing.T) {
	const awkward = "a: b\n# ${HOME} {c} 'd'"
	t.Setenv("TOKEN", awkward)
	t.Setenv("COUNT", "3")
	c := parse(t, head+"console_token: ${TOKEN}$${x}$y\nqueues:\n  a:\n    max_retries: ${COUNT}\n    max_delay: "+
		"${REDELIVER_UNSET:-9s} # ${NOR_THIS}\n")
	equal(t, c.ConsoleToken, awkward+"${x}$y")
	equal(t, policyOf(t, c, "a").MaxRetries, 3)
	equal(t, policyOf(t, c, "a").MaxDelay, 9*time.Second)
}

func TestAnchors(t *testing.T) {
	c := parse(t,
		head+"x-slow: &slow {max_delay: 9m, max_retries: 3}\nqueues:\n  a: *slow\n  b: {max_retries: 4, <<: *slow}\n")
	equal(t, policyOf(t, c, "a").MaxRetries, 3)
	equal(t, policyOf(t, c, "b").MaxRetries, 4)
	equal(t, policyOf(t, c, "b").MaxDelay, 9*time.Minute)
}

func TestSizeLimits(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large.yaml")
	if err := os.WriteFile(path, make([]byte, maxFileSize+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), "limit of 8 MiB") {
		t.Errorf("got %v", err)
	}

	doubling := head + "x-0: &m0 {jitter: none}\n"
	for i := range 30 {
		doubling += fmt.Sprintf("x-%d: &m%d {<<: [*m%d, *m%d]}\n", i+1, i+1, i, i)
	}
	refusal(t, doubling+"queues: {a: *m30}", "aliases written out")
}

func TestNoPasswordIsShown(t *testing.T) {
	for _, line := range []string{
		"broker: {url: 'amqp://u:hunter2@h:x'}", "broker: {url: 'amqp://u:hunter2'}",
		"broker: {url: 'tcp://u:hunter2@h'}",
		"broker: {url: 'amqp://u:hunter2/x@h'}", "broker: {url: 'amqp://u:hunter2%zz@h'}",
		"broker: {url: 'u:hunter2@h'}",
		"broker: {url: 'amqp://h?transport.keyStorePassword=hunter2'}", "broker: amqp://u:hunter2@h",
		"broker: {url: 'amqp://u:hunter2@h', password: other}", "broker: {management: 'ftp://u:hunter2@h'}",
		"broker: {password: a,hunter2}", "broker: {password:hunter2}", "broker: {pasword: hunter2}",
		"broker: {password: [hunter2]}",
		"broker: {password_file: hunter2}", "redis: {url: 'redis://:hunter2@h/x'}",
		"redis: {url: 'redis://h?password=hunter2'}",
		"console_token: *hunter2", "console_token: !hunter2 x", "console_token: @hunter2", "console_token: \"hunter2",
		"console_token: ${hunter2", "console_token: a: hunter2", "broker: {password: a,hunter2,hunter2}",
	} {
		if got := refusal(t, line); strings.Contains(got, "hunter2") {
			t.Errorf("%s shows it:\n%s", line, got)
		}
	}
	c := parse(t, "name: a\nbroker: {url: 'amqp://u:hunter2@h', management: 'http://u:hunter2@h'}\nredis: {url: "+
		"'redis://:hunter2@h'}\nconsole_token: hunter2\nqueues: {a: {}}")
	shown, err := json.Marshal(c)
	if err != nil || strings.Contains(fmt.Sprint(string(shown), c.Broker.URLs(), c.Redis.URL()), "hunter2") {
		t.Errorf("%s, %v", shown, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(head + "x-a: &a {preset: mercury, initial_delay: 1m}\nqueues:\n  a: {<<: *a, causes: [{match: x, retry: " +
		"false}, {match: y, delays: [1s]}]}\n")
	f.Add("name: a\nbroker: {url: 'failover:(amqps://u:p@a,amqps://b)?x=y'}\nredis: {url: " +
		"'redis+sentinel://a,b/m/1'}\nqueues: {'>': {max_retries: unlimited, max_age: 1d}}")
	f.Fuzz(func(t *testing.T, content string) {
		if strings.Contains(strings.ToLower(content), "_file") {
			return // It would read whatever file the fuzzer names.
		}
		c, err := Parse("r.yaml", []byte(content))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "r.yaml:") {
				t.Fatalf("no position in %q", err)
			}
			return
		}
		for _, pattern := range c.Queues.Patterns() {
			p := policyOf(t, c, pattern)
			if p.LongestDelay() > c.DelayCeiling || c.DelayCeiling > 24*time.Hour || p.MaxAge <= 0 {
				t.Fatalf("accepted %+v", p)
			}
		}
	})
}

func TestTheManualsExamples(t *testing.T) {
	t.Setenv("BROKER_USER", "u")
	t.Setenv("BROKER_PASSWORD", "p")
	for page, before := range map[string]string{"configuration.md": "", "policies.md": head} {
		text, err := os.ReadFile(filepath.Join("..", "docs", page))
		if err != nil {
			t.Fatal(err)
		}
		_, example, _ := strings.Cut(string(text), "```yaml\n")
		example, _, _ = strings.Cut(example, "```")
		policyOf(t, parse(t, before+example), "orders")
	}
}
