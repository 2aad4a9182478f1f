package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"redeliver/broker"
	"redeliver/config"
	"redeliver/test/rig"
)

func TestOverOpenWireTheFrameSizeIsKnownBeforehand(t *testing.T) {
	rig.RequireServers(t)
	t.Parallel()
	s := newEnv(t, "openwire", limitedClassic())
	// It fits as it is, but not with our headers.
	brimful := bytesOf(make([]byte, stockFrameSize-1000))
	s.Send(s, s.Intake(), brimful)
	s.Send(s, s.Intake(), oversize())
	sidecar := s.start(quickly)
	if got := s.Receive(s, s.Queue, 1)[0]; got.Text != oversize().Text {
		s.Errorf("got %d bytes of a text that fits while it is compressed", len(got.Text))
	}
	if reason := s.awaitLeft(sidecar, 1)[0]; !strings.Contains(reason, "wireFormat.maxFrameSize") {
		s.Errorf("left because %s", reason)
	}
	sidecar.Stop()
	s.wantSame("left", brimful, s.Receive(s, s.Intake(), 1)[0])
}

func TestOverOpenWireWhatIsLeftUsesUpNoPrefetch(t *testing.T) {
	onPairs(t, rig.PairsOver("openwire", rig.Classic6, rig.Classic5), func(s env) {
		const obstacles = 40
		s.Send(s, s.Intake(), append(slices.Repeat([]rig.Message{s.unsupported()}, obstacles), order())...)
		consumer, err := s.Broker.Client(s, s.Protocol).Consume(s.Context(), broker.Subscription{Queues: []string{s.Intake()}, Prefetch: 4})
		s.Must(err)
		defer consumer.Close()
		ctx, cancel := context.WithTimeout(s.Context(), rig.Patience)
		defer cancel()
		for i := range obstacles + 1 {
			got, err := consumer.Next(ctx, 1)
			s.Must(err)
			if left := got[0].Problem != nil; left != (i < obstacles) {
				s.Errorf("message %d has the problem %v", i, got[0].Problem)
			}
		}
	})
}

func TestAJavaClientsURLReachesArtemisOverAMQP(t *testing.T) {
	onPairs(t, rig.PairsOver("amqp", rig.Artemis), func(s env) {
		b := s.Broker
		message := mapOf(primitives()...)
		s.Send(s, s.Intake(), message)
		url := "failover:(tcp://" + rig.Loopback(rig.FreePort(t)) + "," + b.JMSURL + ")?randomize=false"
		sidecar := rig.StartSidecar(s, strings.Replace(s.config(quickly, []string{s.Queue}, ""), b.AMQPURL, url, 1))
		s.wantSame("the retry", message, s.Receive(s, s.Queue, 1)[0], append(retryHeaders, "__AMQ_CID", "_AMQ_ROUTING_TYPE")...)
		sidecar.WaitForLog(`"broker":"Artemis","protocol":"AMQP"`)
	})
}

// With rollbackOnlyOnAsyncException off, Classic commits a transaction in which a send has failed.
func TestAFailedSendInATransactionLosesNothing(t *testing.T) {
	rig.RequireServers(t)
	t.Parallel()
	const noTemporaryQueues = `<tempDestinationAuthorizationEntry>
		<bean xmlns="http://www.springframework.org/schema/beans" class="org.apache.activemq.security.TempDestinationAuthorizationEntry">
		<property name="groupClass" value="com.sun.security.auth.UserPrincipal"/><property name="admin" value="nobody"/>
		</bean></tempDestinationAuthorizationEntry>`
	for _, c := range []struct {
		rollbackOnly bool
		temporary    string
	}{{true, "<!-- all -->"}, {false, "<!-- all -->"}, {false, noTemporaryQueues}} {
		b := rig.StartBroker(t, rig.Classic6, rig.WithUsers(modest),
			rig.ReplaceXML("</authorizationEntries>", "</authorizationEntries>"+c.temporary),
			rig.ReplaceXML(" brokerName=", fmt.Sprintf(` rollbackOnlyOnAsyncException="%t" brokerName=`, c.rollbackOnly)))
		s := newEnv(t, "openwire", b)
		settings, err := config.ParseBrokerURL(b.JMSURL)
		s.Must(err)
		settings.Username, settings.Password = modest.Name, modest.Password
		client := settings.NewClient()
		t.Cleanup(client.Close)
		// The account may write to this queue, but not create it.
		s.Send(s, "open."+s.Queue, order())
		s.Receive(s, "open."+s.Queue, 1)
		const count = 3
		s.SendNumbered(s, s.Dead(), rig.Numbered{Count: count})
		// The failure's notice and the other answers race, so each place is tried several times.
		for round := range 10 * (count + 1) {
			size, forbidden := count, round%(count+1)
			if forbidden == count {
				size, forbidden = 1, 0
			}
			consumer, err := client.Consume(t.Context(), broker.Subscription{Queues: []string{s.Dead()}})
			s.Must(err)
			var moves []broker.Move
			for len(moves) < size {
				got, err := consumer.Next(t.Context(), 1)
				s.Must(err)
				if got[0].Redelivered {
					t.Fatal("a refused move marked a message as redelivered")
				}
				moves = append(moves, broker.Move{Delivery: got[0], Queue: "open." + s.Queue, Message: got[0].Message})
			}
			moves[forbidden].Queue = "closed." + s.Queue
			if done, err := client.Move(t.Context(), consumer, moves); len(done) > 0 || !errors.As(err, new(*broker.RefusedError)) {
				t.Fatalf("with send %d of %d forbidden, %d moves were done: %v", forbidden+1, size, len(done), err)
			}
			consumer.Close()
		}
		if left, moved := len(s.Receive(s, s.Dead(), count)), b.Count(s, "open."+s.Queue); left != count || moved != 0 {
			t.Errorf("%d are left and %d were moved", left, moved)
		}
	}
}
