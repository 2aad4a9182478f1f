package conformance

import (
	"slices"
	"strings"
	"testing"
	"time"

	"redeliver/test/rig"
)

func TestWhatNoRetryCanHelpIsDeadLettered(t *testing.T) {
	everywhere(t, func(s env) {
		s.start(quickly)
		shortLived := order()
		shortLived.TTL = 200 * time.Millisecond
		expiry := time.UnixMilli(s.Send(s, s.Queue, shortLived)[0].Expiration)
		rig.Eventually(s, "the message to expire", func() bool { return time.Since(expiry) > 50*time.Millisecond })
		// A consumer makes the broker look at the message.
		consumer := s.failing(0)
		s.wantSame("expired", order(), s.wantDead("expired"), append(deadHeaders, "__AMQ_CID")...)

		for _, count := range []rig.Value{rig.Int(-1), rig.String("many"), rig.String(""), rig.Long(1 << 40), rig.Double(1.5)} {
			s.Send(s, s.Intake(), order().With("OriginalQueue", rig.String(s.Queue)).With("RetryAttempt", count))
			s.wantDead("not-retryable")
		}
		if !s.artemis() {
			// No client can make the store hold a duplicate, so this one is marked as Queue.duplicateFromStore does.
			s.Send(s, s.Intake(), order().With("dlqDeliveryFailureCause", rig.String("java.lang.Throwable: duplicate from store for queue://"+s.Queue)))
			s.wantDead("not-retryable")
		}
		if consumer.Stop(); len(consumer.Deliveries()) > 0 {
			s.Errorf("retried: %+v", consumer.Deliveries())
		}
	})
}

func TestStaleHeadersDoNotMisrouteDelayOrDrop(t *testing.T) {
	onBothProducts(t, func(s env) {
		elsewhere, hour := rig.NewQueue(), rig.Long(time.Hour.Milliseconds())
		stale := map[string]rig.Value{"AMQ_SCHEDULED_DELAY": hour, "CamelRedeliveryCounter": rig.Int(9)}
		if s.artemis() {
			stale["_AMQ_DUPL_ID"], stale["_AMQ_SCHED_DELIVERY"] = rig.String("once"), rig.Long(1)
			stale["_AMQ_ORIG_ADDRESS"], stale["_AMQ_ORIG_QUEUE"] = rig.String(elsewhere), rig.String(elsewhere)
		} else {
			stale["original-destination"], stale["originalExpiration"] = rig.String("/queue/"+elsewhere), rig.Long(1)
		}
		// A route has copied these from a message of another queue, which had one retry left.
		message := rig.Message{Text: order().Text, Properties: stale}.With("OriginalQueue", rig.String(elsewhere)).
			With("OriginalMessageId", rig.String("ID:other")).With("RetryAttempt", rig.Int(1))
		consumer := s.Consume(s, rig.ConsumerOptions{Queue: s.Queue, FailFirst: 2})
		s.start(quickly, elsewhere)
		s.Send(s, s.Queue, message)

		retry := consumer.AwaitProcessed(1)[0]
		s.wantSame("retry", order(), *retry.Message, retryHeaders...)
		if len(consumer.Deliveries()) != 3 || retry.OriginalID == "ID:other" || s.Broker.Stats(s, elsewhere).Enqueued != 0 {
			s.Errorf("deliveries: %+v", consumer.Deliveries())
		}
	})
}

// Camel copies every property of a message to those that it sends on, the broker's notes included.
func TestWhatARouteCopiesFromARetryHarmsNoOtherMessage(t *testing.T) {
	onBothProducts(t, func(s env) {
		next := s.on(rig.NewQueue())
		s.start(quickly, next.Queue)
		s.Send(s, s.Intake(), bytesOf([]byte("two orders")))
		copied := s.Receive(s, s.Queue, 1)[0].Properties
		for name := range copied {
			if slices.Contains([]string{"content-length", "destination-type"}, name) {
				// Camel respells these, and Artemis's client would refuse them.
				delete(copied, name)
			}
		}
		delete(copied, "RetryAttempt")
		consumer := next.failing(1)
		s.Send(s, next.Queue, rig.Message{Text: "first", Properties: copied}, rig.Message{Text: "second", Properties: copied})

		retries := consumer.AwaitProcessed(2)
		texts := []string{retries[0].Message.Text, retries[1].Message.Text}
		if slices.Sort(texts); !slices.Equal(texts, []string{"first", "second"}) || retries[0].OriginalID == retries[1].OriginalID {
			s.Errorf("got %+v and %+v", retries[0].Message, retries[1].Message)
		}
	})
}

func (s env) startShared(intake string, queues ...string) *rig.Sidecar {
	s.Helper()
	return rig.StartSidecar(s, s.config(quickly, queues, "shared_intake: "+intake+"\ndead_letter: DEAD."+s.name+".{queue}\n"))
}

// deadOf is the env of a queue's dead letters under startShared.
func (s env) deadOf(queue string) env { return s.on(s.name + "." + queue) }

func TestClassicsSharedIntake(t *testing.T) {
	onPairs(t, rig.PairsOver("stomp", rig.Classic6, rig.Classic5), func(s env) {
		const intake = "ActiveMQ.DLQ"
		sidecar := s.startShared(intake, ">")
		// They are more than a browser is shown.
		s.Send(s, intake, slices.Repeat([]rig.Message{s.unsupported()}, 500)...)

		topic := "topic://" + s.Queue
		subscriber := s.Consume(s, rig.ConsumerOptions{Queue: topic, Subscription: s.Queue, FailFirst: rig.Always})
		s.Send(s, topic, order())
		s.deadOf("unknown").wantDead("no-origin")

		dead := s.on(s.deadOf(s.Queue).Dead())
		reader := dead.failing(rig.Always)
		s.Send(s, dead.Queue, order())
		s.deadOf("unknown").wantDead("no-origin")

		// A frame shows this property in place of the broker's own header.
		misleading := s.on(blocking + s.Queue) // its failures go to the shared intake
		consumer := misleading.failing(1)
		s.Send(s, misleading.Queue, order().With("original-destination", rig.String("/queue/"+s.Queue)), order())
		s.deadOf("unknown").wantDead("no-origin")
		s.wantSame("its honest neighbour", order(), *consumer.AwaitProcessed(1)[0].Message, retryHeaders...)

		s.awaitLeft(sidecar, 1)
		sidecar.Stop()
		if len(subscriber.Deliveries()) != 1 || len(reader.Deliveries()) != 1 || s.Broker.Stats(s, s.Queue).Enqueued != 0 {
			s.Error("a topic's message, a dead letter or another queue's failure was retried")
		}
		// A NACK would have destroyed it.
		s.wantSame("left", s.unsupported(), s.Receive(s, intake, 1)[0])
	})
}

func TestArtemissSharedIntake(t *testing.T) {
	onArtemis(t, func(s env) {
		family, intake := shared+s.Protocol, "RETRY.all."+s.Protocol
		news, mail, archive := family+".news", s.Protocol+"-mail", s.Protocol+"-archive"
		s.startShared(intake, family+".orders.>", news+"::"+mail)

		for _, queue := range []string{family + ".orders.eu", family + ".orders.us.east"} {
			consumer := s.on(queue).failing(2)
			s.Send(s, queue, order().With("_AMQ_ORIG_ADDRESS", rig.String(family+".orders.stale")))
			s.wantSame(queue, order(), *consumer.AwaitProcessed(1)[0].Message, retryHeaders...)
		}

		s.on(family + ".uncovered").failing(rig.Always)
		s.Send(s, family+".uncovered", order())
		s.deadOf(family + ".uncovered").wantDead("no-policy")

		// Of a topic's two subscriptions, only the one with a policy is retried, and alone.
		mailer, archiver := s.on(news+"::"+mail).failing(2), s.on(news+"::"+archive).failing(rig.Always)
		s.Send(s, "topic://"+news, order())
		s.wantSame(mail, order(), *mailer.AwaitProcessed(1)[0].Message, retryHeaders...)
		s.deadOf(archive).wantDead("no-policy")
		if archiver.Stop(); len(archiver.Deliveries()) != 1 || s.Broker.Count(s, archive) != 0 {
			s.Errorf("the other subscription got %d deliveries", len(archiver.Deliveries()))
		}

		for _, origin := range []string{s.deadOf(mail).Dead(), intake, family + ".orders.*"} {
			s.Send(s, intake, order().With("_AMQ_ORIG_ADDRESS", rig.String(origin)))
			s.deadOf("unknown").wantDead("no-origin")
		}
	})
}

func TestRequeueTakesNoMessageOnItsOwnWordForItsOrigin(t *testing.T) {
	onPairs(t, rig.PairsOver("stomp", rig.Classic6), func(s env) {
		source := rig.NewQueue()
		s.failing(0).Stop()
		s.Send(s, source, order().With("original-destination", rig.String("/queue/"+s.Queue)).With("OriginalQueue", rig.String(s.Queue)))
		result := rig.RunCLI(s, "requeue", s.Queue, "--from-queue", source, "--yes", "-c", rig.WriteConfig(s, s.config(quickly, []string{s.Queue}, "")))
		if s.Broker.Count(s, source) != 1 || s.Broker.Stats(s, s.Queue).Enqueued != 0 || !strings.Contains(result.Stdout, "Moved  0 messages") {
			s.Error(result)
		}
	})
}
