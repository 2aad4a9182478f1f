package e2e

import (
	"net/http"
	"strings"
	"testing"

	"redeliver/test/rig"
)

func TestUnsafeSetUpsAreRefusedWithTheFix(t *testing.T) {
	t.Parallel()
	s := newEnv(t, "amqp", rig.SharedBroker(t, rig.Classic6))
	queues := "queues:\n  " + s.Queue + ": {}\n"
	forgetful := rig.StartRedis(t, rig.RedisSettings("appendonly no")).URL()
	evicting := rig.StartRedis(t, rig.RedisSettings("maxmemory-policy allkeys-lru", "maxmemory 1gb")).URL()
	s.Judge.Send(s, s.Intake(), rig.Text("untouched"))

	for _, c := range []struct{ config, fix string }{
		{rig.Config(s.Broker.NativeURL, s.Redis.URL(), queues), "transport.transformer=jms"},
		{s.Config(queues + "shared_intake: ActiveMQ.DLQ\n"), "individualDeadLetterStrategy"},
		{strings.Replace(rig.Config(s.Broker.STOMPURL, s.Redis.URL(), queues), "accept_stomp_limits: true", "accept_stomp_limits: false", 1), "accept_stomp_limits: true"},
		{rig.Config(s.Broker.AMQPURL, forgetful, queues), "appendonly yes"},
		{rig.Config(s.Broker.STOMPURL, forgetful, queues), "appendonly yes"},
		{rig.Config(s.Broker.AMQPURL, evicting, queues), "noeviction"},
	} {
		sidecar := rig.LaunchSidecar(t, c.config)
		if exit := sidecar.Wait(); exit != 2 || !strings.Contains(sidecar.Output(), c.fix) {
			t.Errorf("exit %d, want 2 and %q in:\n%s", exit, c.fix, sidecar.Output())
		}
	}
	if got := s.Judge.Browse(s, s.Intake()); len(got) != 1 || got[0].Redelivered {
		t.Errorf("a refused sidecar touched the intake: %+v", got)
	}
}

func (s env) wantAll(consumer *rig.Consumer, count int) (duplicates int) {
	s.Helper()
	seen := map[int]bool{}
	for next := 0; len(seen) < count; next++ {
		delivery := consumer.AwaitProcessed(next + 1)[next]
		if delivery.Checksum != rig.NumberedChecksum(delivery.Seq, rig.DefaultSize) || delivery.Attempt != 1 {
			s.Fatalf("got %+v", delivery)
		}
		if seen[delivery.Seq] {
			duplicates++
		}
		seen[delivery.Seq] = true
	}
	return duplicates
}

func TestKillWithAThousandWaiting(t *testing.T) {
	eachProtocol(t, func(s env) {
		sidecar := s.StartSidecar("initial_delay: 1h, max_delay: 1h")
		consumer := s.Judge.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Threads: 4, FailFirst: 1, Lean: true})
		s.Judge.SendNumbered(s, s.Queue, rig.Numbered{Count: 1000})
		s.awaitTaken(1000)
		sidecar.Kill()
		s.Redis.Restart()
		if processed, _ := consumer.Counts(); processed != 0 {
			s.Fatalf("%d were not waiting", processed)
		}
		s.StartSidecar("initial_delay: 1s, max_delay: 1s")
		if duplicates := s.wantAll(consumer, 1000); duplicates != 0 {
			s.Errorf("%d duplicates", duplicates)
		}
	})
}

func TestSIGTERMUnderLoadLosesAndDuplicatesNothing(t *testing.T) {
	eachProtocol(t, func(s env) {
		sidecar := s.StartSidecar("initial_delay: 20ms")
		consumer := s.Judge.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Threads: 4, FailFirst: 1, Lean: true})
		s.Judge.SendNumbered(s, s.Queue, rig.Numbered{Count: 2000})
		for _, processed := range []int{100, 800} {
			consumer.AwaitProcessed(processed)
			if exit := sidecar.Stop(); exit != 0 {
				s.Errorf("exit %d", exit)
			}
			sidecar.Start()
		}
		if duplicates := s.wantAll(consumer, 2000); duplicates != 0 {
			s.Errorf("%d duplicates", duplicates)
		}
	})
}

func TestServersThatAreAwayAreWaitedFor(t *testing.T) {
	t.Parallel()
	rig.RequireServers(t)
	const password = "s3cret-pw"
	broker := rig.StartBroker(t, rig.Classic6, rig.WithUsers(rig.User{Name: "shop", Password: password, Rights: map[string]rig.Right{">": rig.All}}))
	sidecars := map[env]*rig.Sidecar{}
	awaitAll := func(ready bool) {
		for _, sidecar := range sidecars {
			rig.Eventually(t, "readiness to change", func() bool {
				status, _ := sidecar.Get("/readyz")
				return status == map[bool]int{true: http.StatusOK, false: http.StatusServiceUnavailable}[ready]
			})
			if status, _ := sidecar.Get("/healthz"); status != http.StatusOK {
				t.Errorf("/healthz answers %d", status)
			}
		}
	}

	for _, protocol := range rig.Protocols(rig.Classic6) {
		s := newEnv(t, protocol, broker)
		s.Redis.Kill()
		url := strings.Replace(broker.URL(protocol), "://", "://shop:"+password+"@", 1)
		sidecars[s] = rig.LaunchSidecar(t, rig.Config(url, s.Redis.URL(), "queues:\n  "+s.Queue+": {initial_delay: 50ms}\n"))
	}
	awaitAll(false)
	for s := range sidecars {
		s.Redis.Start()
	}
	awaitAll(true)
	broker.Kill()
	awaitAll(false)
	broker.Start()
	awaitAll(true)

	for s, sidecar := range sidecars {
		s.Redis.Kill()
		sent := s.Judge.Send(s, s.Intake(), rig.Text("while Redis is away"))[0]
		sidecar.WaitForLog("storing failures in Redis fails")
		s.Redis.Start()
		s.wantSame(sent, s.Judge.Receive(s, s.Queue, 1)[0], "RetryAttempt", "RetryFirstFailure")
		if strings.Contains(sidecar.Output(), password) {
			t.Errorf("the log holds the password:\n%s", sidecar.Output())
		}
	}
}
