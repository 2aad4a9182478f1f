package brokertest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"redeliver/broker"
)

// Contract holds a driver to what package broker promises, and to each capability that it claims.
// The client must have management, and may create queues whose names start with prefix.
func Contract(t *testing.T, client *broker.Client, prefix string) {
	server, err := client.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for name, clause := range map[string]func(env){
		"a message comes back as it was sent":    env.roundTrip,
		"only an ack takes a message":            env.handBack,
		"a wait can end and be taken up again":   env.endedWait,
		"what is left holds up nothing":          env.leaveMany,
		"a selector keeps the rest untouched":    env.selectors,
		"a browse changes nothing":               env.browse,
		"a move replaces, and deletes if asked":  env.move,
		"a cumulative move takes all in order":   env.cumulativeMove,
		"an option works or is an error":         env.options,
		"an exclusive consumer gets everything":  env.exclusive,
		"a wildcard reads the queues it matches": env.wildcard,
		"management counts and moves":            env.management,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			clause(env{t, ctx, client, server, prefix + rand.Text()})
		})
	}
}

// env is one clause's own queue.
type env struct {
	*testing.T
	ctx    context.Context
	client *broker.Client
	server broker.Server
	queue  string
}

func (e env) on(suffix string) env {
	e.queue += suffix
	return e
}

func (e env) must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func (e env) send(texts ...string) {
	e.Helper()
	messages := make([]*broker.Message, len(texts))
	for i, text := range texts {
		messages[i] = Text(text)
	}
	e.must(errors.Join(e.client.Send(e.ctx, e.queue, messages)...))
}

func (e env) consume(subscription broker.Subscription) broker.Consumer {
	e.Helper()
	subscription.WaitForAcks = true
	if subscription.Queues == nil {
		subscription.Queues = []string{e.queue}
	}
	consumer, err := e.client.Consume(e.ctx, subscription)
	e.must(err)
	e.Cleanup(consumer.Close)
	return consumer
}

// want takes the next deliveries, and compares their texts.
func (e env) want(consumer broker.Consumer, texts ...string) (deliveries []*broker.Delivery) {
	e.Helper()
	for len(deliveries) < len(texts) {
		more, err := consumer.Next(e.ctx, len(texts)-len(deliveries))
		e.must(err)
		deliveries = append(deliveries, more...)
	}
	e.wantTexts(deliveries, texts...)
	return deliveries
}

func (e env) wantTexts(deliveries []*broker.Delivery, texts ...string) {
	e.Helper()
	var got []string
	for _, delivery := range deliveries {
		got = append(got, string(delivery.Message.Body.Data))
	}
	if !slices.Equal(got, texts) {
		e.Fatalf("%s gave %.20q, want %.20q", e.queue, got, texts)
	}
}

// wantLeft sends one more message, so that an empty queue shows without a wait.
func (e env) wantLeft(texts ...string) []*broker.Delivery {
	e.Helper()
	e.send("end")
	return e.want(e.consume(broker.Subscription{}), append(texts, "end")...)[:len(texts)]
}

func numbered(count int) (texts []string) {
	for i := range count {
		texts = append(texts, fmt.Sprint("message ", i))
	}
	return texts
}

func (e env) roundTrip() {
	text, binary := Text("grüße 😀"), Text("\x00\xff\n\x80")
	binary.Body.Kind = broker.BytesBody
	text.Priority, text.Expires = 7, time.Now().Add(time.Hour).Truncate(time.Millisecond)
	text.CorrelationID, text.Type = broker.StringValue("order-7"), broker.StringValue("payment")
	text.Properties.Set("customer", broker.StringValue("it's: a\\b"))
	text.Properties.Set("amount", broker.IntValue(-12))
	e.must(errors.Join(e.client.Send(e.ctx, e.queue, []*broker.Message{text, binary})...))

	got := e.want(e.consume(broker.Subscription{}), "grüße 😀", "\x00\xff\n\x80")
	if e.client.Driver().Alters != "" {
		text.Properties.Set("amount", broker.StringValue("-12"))
	}
	for i, sent := range []*broker.Message{text, binary} {
		m := got[i].Message
		changed := func(p broker.Property) bool { return m.Properties.Get(p.Name) != p.Value }
		// A broker may turn an expiry into a time to live, and back.
		if m.Body.Kind != sent.Body.Kind || m.Priority != sent.Priority || m.Type != sent.Type ||
			m.Expires.Sub(sent.Expires).Abs() > time.Minute || m.CorrelationID != sent.CorrelationID ||
			len(m.Properties) != len(sent.Properties) || slices.ContainsFunc(sent.Properties, changed) {
			e.Errorf("got %+v, want %+v", m, sent)
		}
		if m.ID == "" || m.Timestamp.IsZero() || got[i].Queue != e.queue ||
			got[i].Redelivered || got[i].Problem != nil {
			e.Errorf("got %+v with %+v; want a fresh delivery from %s", got[i], m, e.queue)
		}
	}
}

func (e env) handBack() {
	e.send("taken", "left")
	consumer := e.consume(broker.Subscription{})
	deliveries := e.want(consumer, "taken", "left")
	e.must(consumer.Ack(e.ctx, deliveries[:1]))
	e.must(consumer.Confirm(e.ctx))
	if err := consumer.Ack(e.ctx, deliveries[:1]); !errors.Is(err, broker.ErrMustStay) {
		e.Errorf("a second ack gave %v", err)
	}
	consumer.Close()
	if left := e.wantLeft("left")[0]; left.Redelivered != e.server.HandBackMarks {
		e.Errorf("redelivered is %v, but HandBackMarks is %v", left.Redelivered, e.server.HandBackMarks)
	}
}

func (e env) endedWait() {
	consumer := e.consume(broker.Subscription{})
	brief, cancel := context.WithTimeout(e.ctx, 20*time.Millisecond)
	defer cancel()
	if got, err := consumer.Next(brief, 1); len(got) > 0 || !errors.Is(err, context.DeadlineExceeded) {
		e.Fatalf("an empty queue gave %v, %v", got, err)
	}
	e.send("late")
	e.want(consumer, "late")
}

func (e env) leaveMany() {
	texts := numbered(700)
	e.send(texts...)
	consumer := e.consume(broker.Subscription{})
	seen := map[string]bool{}
	for len(seen) < len(texts) {
		deliveries, err := consumer.Next(e.ctx, len(texts))
		e.must(err)
		for _, delivery := range deliveries {
			seen[delivery.Message.ID] = true
		}
	}
}

func (e env) selectors() {
	stale := Text("stale")
	stale.Properties.Set(broker.DeadLetterReason, broker.StringValue("it's stale"))
	e.must(errors.Join(e.client.Send(e.ctx, e.queue, []*broker.Message{stale, Text("wanted")})...))
	e.consume(broker.Subscription{Selector: broker.Selector{Nothing: true}})
	e.consume(broker.Subscription{Selector: broker.Selector{SentBy: time.Now().Add(-time.Hour)}})
	consumer := e.consume(broker.Subscription{Selector: broker.Selector{ExceptReasons: []string{"it's stale"}}})
	e.must(consumer.Ack(e.ctx, e.want(consumer, "wanted")))
	consumer.Close()
	if e.wantLeft("stale")[0].Redelivered {
		e.Error("a message that no selector chose is marked redelivered")
	}
}

func (e env) browseAll() (shown []*broker.Delivery, err error) {
	options := broker.BrowseOptions{Queue: e.queue}
	_, err = e.client.WithoutAdmin().Browse(e.ctx, options, func(d *broker.Delivery) error {
		shown = append(shown, d)
		return nil
	})
	return shown, err
}

func (e env) browse() {
	e.send("first", "second")
	e.must(e.client.WithConn(e.ctx, func(conn broker.Conn) error { return conn.ProbeWrite(e.ctx, e.queue) }))
	shown, err := e.browseAll()
	if (err == nil) != e.server.CanBrowse {
		e.Fatalf("a browse gave %v, but CanBrowse is %v", err, e.server.CanBrowse)
	}
	if e.wantLeft("first", "second")[0].Redelivered {
		e.Error("a browsed message is marked redelivered")
	}
	if !e.server.CanBrowse {
		return
	}
	e.wantTexts(shown, "first", "second")
	held, err := e.browseAll()
	e.must(err)
	if (len(held) > 0) != e.server.BrowseShowsHeld {
		e.Errorf("a browse showed %d held messages, but BrowseShowsHeld is %v", len(held), e.server.BrowseShowsHeld)
	}
}

func (e env) move() {
	target := e.on("-target")
	e.send("moved", "left", "deleted")
	consumer := e.consume(broker.Subscription{})
	got := e.want(consumer, "moved", "left", "deleted")
	if _, err := e.client.Move(e.ctx, consumer, []broker.Move{{Delivery: got[1]}}); err == nil {
		e.Error("a move with no target was taken for a deletion")
	}
	moves := []broker.Move{
		{Delivery: got[0], Queue: target.queue, Message: Text("copy")},
		{Delivery: got[2], Delete: true},
	}
	if done, err := e.client.Move(e.ctx, consumer, moves); err != nil || len(done) != len(moves) {
		e.Fatalf("%d moves were done: %v", len(done), err)
	}
	consumer.Close()
	e.wantLeft("left")
	target.wantLeft("copy")
}

func (e env) cumulativeMove() {
	target, texts := e.on("-target"), numbered(40)
	e.send(texts...)
	consumer := e.consume(broker.Subscription{CumulativeAck: e.server.CumulativeAck})
	for chunk := range slices.Chunk(texts, 15) {
		var moves []broker.Move
		for _, delivery := range e.want(consumer, chunk...) {
			moves = append(moves, broker.Move{Delivery: delivery, Queue: target.queue, Message: delivery.Message})
		}
		_, err := e.client.Move(e.ctx, consumer, moves)
		e.must(err)
	}
	consumer.Close()
	e.wantLeft()
	target.wantLeft(texts...)
}

func (e env) options() {
	e.send("first", "second")
	for _, option := range []struct {
		offered      bool
		subscription broker.Subscription
	}{
		{e.server.ConsumerPriority, broker.Subscription{Exclusive: true}},
		{e.server.CumulativeAck, broker.Subscription{CumulativeAck: true}},
		{e.server.SelectsByID, broker.Subscription{Selector: broker.Selector{IDs: []string{"ID:1"}}}},
		{e.server.ShowsArrival, broker.Subscription{Epoch: time.Now()}},
	} {
		option.subscription.Queues = []string{e.on("-empty").queue}
		consumer, err := e.client.Consume(e.ctx, option.subscription)
		if (err == nil) != option.offered {
			e.Errorf("%+v gave %v, but its capability is %v", option.subscription, err, option.offered)
		}
		if err == nil {
			consumer.Close()
		}
	}
	if e.server.SelectsByID {
		shown, err := e.browseAll()
		e.must(err)
		e.want(e.consume(broker.Subscription{Selector: broker.Selector{IDs: []string{shown[1].Message.ID}}}), "second")
	}
}

func (e env) exclusive() {
	if !e.server.ConsumerPriority {
		e.Skip("the capability is not claimed")
	}
	e.consume(broker.Subscription{})
	consumer := e.consume(broker.Subscription{Exclusive: true})
	e.must(consumer.Confirm(e.ctx))
	e.send(numbered(6)...)
	e.want(consumer, numbered(6)...)
}

func (e env) wildcard() {
	if !e.server.Wildcards {
		e.Skip("the capability is not claimed")
	}
	e.on(".eu").send("order")
	got := e.want(e.consume(broker.Subscription{Queues: []string{e.queue + ".>"}}), "order")[0]
	if got.Queue != e.queue+".eu" {
		e.Errorf("the delivery lies in %q", got.Queue)
	}
}

func (e env) management() {
	if _, err := e.client.WithoutAdmin().Admin(e.ctx).Queues(e.ctx); !errors.Is(err, broker.ErrUnavailable) {
		e.Errorf("with no management: %v", err)
	}
	admin, target := e.client.Admin(e.ctx), e.on("-target")
	if _, err := admin.Queue(e.ctx, e.queue); !errors.Is(err, broker.ErrNoQueue) {
		e.Errorf("a missing queue: %v", err)
	}
	e.send("moved", "left")
	consumer := e.consume(broker.Subscription{})
	id := e.want(consumer, "moved", "left")[0].Message.ID
	stats, err := admin.Queue(e.ctx, e.queue)
	e.must(err)
	holders, err := admin.Connections(e.ctx, e.queue)
	e.must(err)
	if stats.Depth != 2 || stats.InFlight != 2 || len(holders) != 1 || holders[0].Held != 2 {
		e.Errorf("%+v, held by %+v; want two messages with one holder", stats, holders)
	}
	if !e.server.AdminMovesHeld {
		consumer.Close()
	}
	moved, err := admin.Move(e.ctx, e.server.Capabilities, e.queue, target.queue, id, "ID:none-1:1:1:1:1")
	if err != nil || !slices.Equal(moved, []string{id}) {
		e.Fatalf("moved %v: %v; want %s", moved, err, id)
	}
	target.wantLeft("moved")
}
