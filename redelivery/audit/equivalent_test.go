package audit

import (
	"testing"

	"pgregory.net/rapid"

	"redeliver/config"
	"redeliver/redelivery/audit/model"
	"redeliver/redelivery/policy"
)

const connections = "name: shop\nbroker: {url: \"amqp://localhost:5672\"}\nredis: {url: \"redis://localhost:6379\"}\n"

// Whatever the settings, the printed entry must load, and must wait as they do where the ceiling allows.
func TestEquivalentLoadsAndWaitsTheSame(t *testing.T) {
	choices := [][]string{
		model.Count:        {"-1", "1", "2", "3", "20", "500", "999999"},
		model.InitialDelay: {"0", "1", "1500", "7200000"},
		model.Delay:        {"0", "1", "2000", "600000", "36000000"},
		model.BackOff:      {"true", "false"},
		model.Multiplier:   {"0.5", "1", "1.01", "2", "1000"},
		model.MaxDelay:     {"-1", "0", "1000", "36000000"},
		model.UseJitter:    {"true", "false"},
		model.DelayPattern: {"", "", "", "0:1000;5:7200000", "3:500;400:900"},
	}
	rapid.Check(t, func(t *rapid.T) {
		d := model.NewDeclaration(rapid.SampledFrom([]model.Product{model.Camel, model.ClassicClient,
			model.Artemis}).Draw(t, "product"), model.Place{})
		d.Queue = rapid.SampledFrom([]string{"", "orders", "mail.#", "#", "a.#.b", "a,b", "123", "${name}",
			"ActiveMQ.DLQ"}).Draw(t, "queue")
		values := map[model.Role]resolved{}
		for role, texts := range choices {
			if texts != nil {
				values[model.Role(role)] = resolved{Value: model.Value{Text: rapid.SampledFrom(texts).Draw(t, "value")}}
			}
		}
		entry := assess(d, values).Equivalent
		s := scheduleOf(d.Product, &valueReader{values, map[model.Role]string{}, map[model.Role]string{}})
		if s.retries == 0 {
			return
		}
		loaded, err := config.Parse("redeliver.yaml", []byte(connections+entry))
		if err != nil {
			t.Fatalf("%v\n%s", err, entry)
		}
		p, _, _ := loaded.Queues.Match(loaded.Queues.Patterns()[0])
		s.spread = 1
		for retry := 1; retry <= min(s.retries, 10); retry++ {
			want := min(duration(s.wait(retry)), policy.DefaultCeiling)
			if _, got := p.Bounds(retry); want > 0 && (got-want).Abs().Milliseconds() > 1 {
				t.Fatalf("retry %d waits %v, want %v\n%s", retry, got, want, entry)
			}
		}
		if s.retries <= 500 && p.Ending().Longest.Retries != s.retries {
			t.Fatalf("ends after %d retries, want %d\n%s", p.Ending().Longest.Retries, s.retries, entry)
		}
	})
}
