package faults

import (
	"testing"

	"redeliver/test/rig"
	"redeliver/test/rig/stored"
)

func TestBlockedQueuesHoldUpNoOthers(t *testing.T) {
	t.Parallel()
	rig.RequireServers(t)
	const limit = 100 << 10
	server := rig.StartBroker(t, rig.Classic6, rig.WithJolokia(),
		rig.WithQueueLimit("DEAD.orders", limit), rig.WithQueueLimit("full", limit))
	judge := server.Judge()

	t.Run("a full dead-letter queue and an unsupported message", func(t *testing.T) {
		settings := "  username: " + rig.AdminUser + "\n  password: " + rig.AdminPassword +
			"\n  management: " + server.JolokiaURL + "\nredis:\n  url: " + rig.StartRedis(t).URL() +
			"\ndefaults: {initial_delay: 10ms, max_retries: 1}\nqueues: {orders: {}, mail: {}}\n"
		sidecar := rig.StartSidecar(t, "name: shop\nbroker:\n  url: "+server.AMQPURL+"\n"+settings)
		exhausted := rig.Text("").With("OriginalQueue", rig.String("orders")).With("RetryAttempt", rig.Int(1))
		judge.SendNumbered(t, "RETRY.orders", rig.Numbered{Count: 5, Size: limit, Template: exhausted})
		rig.Eventually(t, "the dead-letter queue to fill", func() bool { return server.Count(t, "DEAD.orders") > 0 })

		for _, text := range []string{"first", "second"} {
			before := server.Count(t, "DEAD.mail")
			judge.Send(t, "RETRY.mail", rig.Message{Body: rig.NoBody})
			server.AwaitCount(t, "DEAD.mail", before+1)
			judge.Send(t, "RETRY.mail", rig.Text(text))
			if got := judge.Receive(t, "mail", 1)[0]; got.Text != text {
				t.Errorf("got %q, want %q", got.Text, text)
			}
		}
		letters := judge.Consume(t, rig.ConsumerOptions{Queue: "DEAD.orders", Lean: true})
		server.AwaitCount(t, "RETRY.orders", 0)
		sidecar.Stop()
		server.AwaitCount(t, "DEAD.orders", 0)
		if got := len(letters.Await(5)); got != 5 {
			t.Errorf("%d dead letters, want 5", got)
		}
	})

	t.Run("a large retry for a full queue", func(t *testing.T) {
		redis := rig.StartRedis(t)
		waiting := stored.Schedule(t, redis)
		judge.SendNumbered(t, "full", rig.Numbered{Count: 1, Size: 2 * limit})
		storeDue(t, waiting, "full", 25<<20)
		sidecar := rig.StartSidecar(t, rig.Config(server.AMQPURL, redis.URL(), "queues: {full: {}, open: {}}\n"))
		rig.Eventually(t, "the claim", func() bool {
			stats, err := waiting.Stats(t.Context(), "full")
			return err == nil && stats[0].Claimed == 1
		})
		storeDue(t, waiting, "open", 25<<20)
		storeDue(t, waiting, "open", 100)
		server.AwaitCount(t, "open", 2)
		if count := server.Count(t, "full"); count != 1 {
			t.Errorf("the full queue has %d messages, so it blocked nothing:\n%s", count, sidecar.Output())
		}
	})
}
