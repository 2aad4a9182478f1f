package doctor

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"redeliver/broker"
)

const (
	// letGoAfter is how long a consumer of the scratch queue waits before it frees what it holds of another doctor's.
	letGoAfter = 3 * time.Second
	// leftOverAfter is the age at which a probe can only be from a run that was interrupted.
	leftOverAfter = time.Hour
)

func markOf(delivery *broker.Delivery) string {
	return delivery.Message.Properties.Get(broker.ProbeMark).Plain()
}

func newProbe(body broker.Body) (probe *broker.Message, mark string) {
	mark = rand.Text()
	probe = &broker.Message{Priority: 6, Body: body, CorrelationID: broker.StringValue("probe")}
	probe.Properties.Set(broker.ProbeMark, broker.StringValue(mark))
	return probe, mark
}

var textProbe = broker.Body{Kind: broker.TextBody, Data: []byte("probe: grüße")}

type consume func(context.Context, broker.Subscription) (broker.Consumer, error)

// collect reads a scratch queue until the probe marked last comes, and returns the probes seen, by
// mark. It acknowledges that one, those marked also, and left-overs.
func collect(ctx context.Context, open consume, queue, last string, also ...string) (map[string]*broker.Message, error) {
	seen := map[string]*broker.Message{}
	for seen[last] == nil {
		consumer, err := open(ctx, broker.Subscription{Queues: []string{queue}})
		if err != nil {
			return nil, err
		}
		wait, cancel := context.WithTimeout(ctx, letGoAfter)
		for err == nil && seen[last] == nil {
			var deliveries []*broker.Delivery
			deliveries, err = consumer.Next(wait, 100)
			deliveries = slices.DeleteFunc(deliveries, func(delivery *broker.Delivery) bool {
				mark := markOf(delivery)
				seen[mark] = delivery.Message
				sent := delivery.Message.Timestamp
				leftOver := mark != "" && !sent.IsZero() && time.Since(sent) > leftOverAfter
				return delivery.Problem != nil || mark != last && !slices.Contains(also, mark) && !leftOver
			})
			err = errors.Join(err, consumer.Ack(ctx, deliveries))
		}
		cancel()
		consumer.Close()
		if err != nil && (ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded)) {
			return nil, err
		}
	}
	return seen, nil
}

func (v *visit) checkRoundTrip(ctx context.Context) Check {
	text, textMark := newProbe(textProbe)
	binary, binaryMark := newProbe(broker.Body{Kind: broker.BytesBody, Data: []byte{0, 0xff, '\n', 0x80}})
	if v.Broker.Driver().Name == "AMQP" {
		text.Properties.Set("number", broker.IntValue(7))
	}
	if err := errors.Join(v.Broker.Send(ctx, Scratch, []*broker.Message{text, binary})...); err != nil {
		return v.probeTrouble(err, Scratch)
	}
	seen, err := collect(ctx, v.Broker.Consume, Scratch, binaryMark, textMark)
	if err == nil && seen[textMark] == nil {
		var later map[string]*broker.Message
		later, err = collect(ctx, v.Broker.Consume, Scratch, textMark)
		seen[textMark] = later[textMark]
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return failed("the broker accepted probes for "+Scratch+", and did not deliver them", "declare "+Scratch+" as an ordinary queue that no wildcard consumer reads")
	} else if err != nil {
		return v.probeTrouble(err, Scratch)
	}
	if !same(text, seen[textMark]) || !same(binary, seen[binaryMark]) {
		return failed("a probe came back changed", "look for a broker plugin, interceptor or transformer that rewrites messages")
	}
	return ok("a text and a bytes probe came back unchanged through " + Scratch)
}

func same(sent, got *broker.Message) bool {
	return sent.Body.Kind == got.Body.Kind && bytes.Equal(sent.Body.Data, got.Body.Data) && sent.Priority == got.Priority &&
		sent.CorrelationID == got.CorrelationID &&
		!slices.ContainsFunc(sent.Properties, func(p broker.Property) bool { return got.Properties.Get(p.Name) != p.Value })
}

// probeTrouble does not count a missing right on a scratch queue as a failure: the sidecar needs none.
func (v *visit) probeTrouble(err error, queue string) Check {
	if refused, is := errors.AsType[*broker.RefusedError](err); is {
		return notChecked(refused.Error(), v.grant(queue, read, write))
	}
	return failed(err.Error(), "check the broker's log, and run doctor again")
}

// probeDeliveryLimit fails a probe more often than Artemis allows by default.
func (v *visit) probeDeliveryLimit(ctx context.Context) Check {
	const enoughDeliveries, enoughMisses = 12, 3
	intake := v.Rules.Layout.IntakeOf(Scratch)
	probe, mark := newProbe(textProbe)
	pending := []*broker.Message{probe}
	// A dropped connection may lose the acknowledgement of any of these.
	var finish []string
	for delivered, missed := 0, 0; delivered < enoughDeliveries; time.Sleep(time.Duration(missed) * probeLookPause) {
		// A second probe behind the first shows that the first is gone, without a wait.
		follower, followerMark := newProbe(textProbe)
		if err := errors.Join(v.Broker.Send(ctx, intake, append(pending, follower))...); err != nil {
			return v.probeTrouble(err, intake)
		}
		pending, finish = nil, append(finish, followerMark)
		open := v.consumeAbruptly
		if delivered == enoughDeliveries-1 {
			open, finish = v.Broker.Consume, append(finish, mark)
		}
		seen, err := collect(ctx, open, intake, followerMark, finish...)
		if err != nil {
			return v.probeTrouble(err, intake)
		}
		if seen[mark] != nil {
			delivered, missed = delivered+1, 0
		} else if missed++; missed == enoughMisses {
			return failed(fmt.Sprintf("a probe left %s after %d deliveries, and so could a failure that is not yet stored", intake, delivered),
				keepSettings(v.Rules.Layout.IntakeOf("#")))
		}
	}
	return ok(fmt.Sprintf("a probe stayed in %s through %d deliveries", intake, enoughDeliveries))
}

func (v *visit) consumeAbruptly(ctx context.Context, subscription broker.Subscription) (broker.Consumer, error) {
	consumer, err := v.Broker.Consume(ctx, subscription)
	return abruptConsumer{consumer}, err
}

type abruptConsumer struct{ broker.Consumer }

func (c abruptConsumer) Close() { c.Abort() }
