package stomp

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"redeliver/broker"
	"redeliver/broker/classic"
)

// maxHeaderLine is the longest header, as escaped, that Classic reads.
const maxHeaderLine = 10 << 10

// hiddenSelector matches what Classic's frames leave out or overwrite without a trace.
var hiddenSelector = "JMSXGroupID IS NOT NULL OR JMSXGroupSeq <> 0 OR " + anyPresent(frameWords)

// classicID is the shape of an id that Classic can parse back when it is acknowledged.
var classicID = regexp.MustCompile(`^ID:.*:-?\d+:-?\d+:\d+$`)

var classicPrefixes = [][2]string{
	{"/queue/", "queue://"}, {"/topic/", "topic://"},
	{"/remote-temp-queue/", "temp-queue://"}, {"/remote-temp-topic/", "temp-topic://"},
}

// respell swaps one spelling of a Classic destination for the other.
func respell(name string, from, to int) string {
	for _, prefixes := range classicPrefixes {
		if rest, ok := strings.CutPrefix(name, prefixes[from]); ok {
			return prefixes[to] + rest
		}
	}
	return name
}

type classicVariant struct{}

func (classicVariant) Server() broker.Server {
	can := classic.Capabilities()
	can.ShowsOrigin, can.ShowsArrival, can.HandBackMarks = true, true, true
	can.AtomicMove, can.CumulativeAck, can.RetainsAcks = true, true, true
	return broker.Server{Dialect: classic.Dialect{}, Capabilities: can}
}

func (classicVariant) selector(s broker.Selector) string { return s.Text(classic.Syntax) }
func (classicVariant) destination(queue string) string   { return "/queue/" + queue }
func (classicVariant) bodyKind(f *frame) broker.BodyKind { return kindByLength(f) }
func (classicVariant) newPager() *classic.Pager          { return &classic.Pager{} }

func (classicVariant) readFrame(delivery *broker.Delivery, _ *frame, destination string) error {
	m := delivery.Message
	if queue, ok := strings.CutPrefix(destination, "/queue/"); ok {
		delivery.Queue = queue
	}
	m.ReplyTo.Text = respell(m.ReplyTo.Text, 0, 1)
	delivery.Failure = classic.ExtractFailure(m)
	switch {
	case !classicID.MatchString(m.ID):
		return errForeignID
	case slices.ContainsFunc(m.Properties, isMangled):
		return errMangled
	}
	return nil
}

// isMangled tells a property that Classic has read with the wrong encoding. A cause is only a note.
func isMangled(property broker.Property) bool {
	return property.Name != broker.DeadLetterCause && strings.Contains(property.Value.Text, "\ufffd")
}

func (classicVariant) headers(m *broker.Message) broker.Properties {
	return headersOf(m, broker.Value{Kind: m.ReplyTo.Kind, Text: respell(m.ReplyTo.Text, 1, 0)}, "JMSXGroupSeq")
}

func (classicVariant) checkHeader(header broker.Property) error {
	text := header.Value.Text
	if len(text) > maxHeaderLine/4 && len(header.Name)+1+len(escaper.Replace(text)) > maxHeaderLine {
		return fmt.Errorf("its property %q is over the 10 KiB that a STOMP header can hold", header.Name)
	}
	return nil
}

func (classicVariant) subscribe(c *consumer, queue string) (frames []*frame) {
	if !c.skipsHidden {
		frames = append(frames, c.subscribeFrame(subscription{queue: queue, problem: errHidden}, hiddenSelector))
	}
	whole, older := "NOT ("+hiddenSelector+")", ""
	if epoch := broker.Millis(c.wanted.Epoch); epoch != 0 {
		older = fmt.Sprint("JMSActiveMQBrokerInTime < ", epoch)
		frames = append(frames, c.subscribeFrame(subscription{queue: queue, newer: true}, whole, "NOT ("+older+")"))
	}
	frames = append(frames, c.subscribeFrame(subscription{queue: queue}, whole, older))
	for _, f := range frames {
		f.add("activemq.prefetchSize", strconv.Itoa(c.prefetch))
		if c.wanted.Exclusive {
			f.add("activemq.exclusive", "true")
			f.add("activemq.priority", "127")
		}
	}
	return frames
}

func (classicVariant) newSender(ctx context.Context, s *sender) (broker.Sender, error) {
	if s.probeRefused.Load() {
		return s, nil
	}
	addsExpiry, err := classic.ProbeExpiry(func(timestamped bool) (*broker.Message, error) {
		return s.echo(ctx, timestamped)
	})
	if err == nil {
		s.addsExpiry.Store(addsExpiry)
	}
	if !errors.As(err, new(*broker.RefusedError)) {
		return s, err
	}
	// An account with no right to temporary queues must assume the worse. The refusal has ended this connection.
	s.addsExpiry.Store(true)
	s.probeRefused.Store(true)
	another, err := s.link.Client.Open(ctx)
	if err != nil {
		return nil, err
	}
	return another.Sender(ctx)
}

// echo passes a probe through a temporary queue, which ends with the connection.
func (s *sender) echo(ctx context.Context, timestamped bool) (*broker.Message, error) {
	ctx, cancel := context.WithTimeout(ctx, broker.SilenceLimit)
	defer cancel()
	id := s.newID()
	probe := newFrame("SEND", "destination", "/temp-queue/"+id)
	if !timestamped {
		probe.add("timestamp", "0")
	}
	probe.body = []byte("probe")
	returned, err := s.exchange(ctx, newFrame("SUBSCRIBE", "id", id, "destination", "/temp-queue/"+id), probe)
	return returned, refusal("a temporary queue", err)
}

func (classicVariant) newVerifier(client *broker.Client, wanted broker.Subscription) verifier {
	return classic.NewOriginVerifier(client, wanted)
}
