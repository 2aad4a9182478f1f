package stomp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"redeliver/broker"
	"redeliver/broker/artemis"
	"redeliver/broker/classic"
)

const (
	artemisGroupSequence = "_AMQ_GROUP_SEQUENCE"
	// answerAddress is a topic, on which each connection selects the answers to its own questions.
	answerAddress = "redeliver.answers"
)

// artemisHiddenSelector does the same for Artemis. That stores the last three frameWords of a SEND as
// properties, so they are no user's own on a message that came over STOMP: one with no id, or one of ours.
var artemisHiddenSelector = anyPresent(frameWords[:len(frameWords)-3]) + ` OR (
	(receipt IS NOT NULL OR (destination IS NOT NULL AND transaction IS NULL)
	OR (transaction IS NOT NULL AND transaction NOT LIKE '` + artemis.TransactionPrefix + `%'))
	AND NOT (AMQUserID IS NULL AND destination IS NOT NULL
	AND (destination = AMQAddress OR destination LIKE '/queue/%' OR destination LIKE '%::%'
	OR (_AMQ_ORIG_ADDRESS IS NOT NULL AND destination = _AMQ_ORIG_ADDRESS))))`

type artemisVariant struct{}

func (artemisVariant) Server() broker.Server {
	can := artemis.Capabilities()
	can.ShowsNumbers = true
	can.Caveat = "Artemis does not tell STOMP a body's type: " +
		"use AMQP if there may be map or stream messages, which would be damaged."
	return broker.Server{Dialect: artemis.Dialect{}, Capabilities: can}
}

func (artemisVariant) selector(s broker.Selector) string { return s.Text(artemis.Syntax) }
func (artemisVariant) destination(queue string) string   { return queue }
func (artemisVariant) checkHeader(broker.Property) error { return nil }
func (artemisVariant) newPager() *classic.Pager          { return nil }

func (artemisVariant) bodyKind(f *frame) broker.BodyKind {
	// Artemis gives text a length too, but after the other headers.
	if f.index("content-length") > f.index("message-id") {
		return broker.TextBody
	}
	return kindByLength(f)
}

func (artemisVariant) readFrame(delivery *broker.Delivery, f *frame, _ string) error {
	m := delivery.Message
	problem := checkArtemisBody(m)
	if m.ID != f.get("ack") {
		problem = errHidden
	}
	m.GroupID = cmp.Or(m.Properties.Take("_AMQ_GROUP_ID"), m.GroupID)
	m.GroupSequence = cmp.Or(m.Properties.Take(artemisGroupSequence), m.GroupSequence)
	// The frame's id starts with the consumer's, which is new on each connection.
	m.Number = m.ID[strings.Index(m.ID, ",")+1:]
	m.ID = cmp.Or(m.Properties.Get(artemis.NativeID).Text, m.Number)
	m.Properties.Delete("destination-type", "transaction", "receipt", "JMSXValidatedUser", "ingress-timestamp")
	delivery.Failure = artemis.ExtractFailure(m)
	return problem
}

// checkArtemisBody says why a body may not be the message's own.
func checkArtemisBody(m *broker.Message) error {
	// The encodings of an AMQP sequence, map and list.
	structured := slices.Contains([]string{"3", "7", "8"}, m.Properties.Get(broker.OriginalEncoding).Text)
	if structured || m.Body.Kind == broker.TextBody && !isLikelyText(m.Body.Data) {
		return errGarbled
	}
	if string(m.Body.Data) == "\x00\x00\x00\x00" {
		return errFourZeros
	}
	return artemis.ExtractCompression(m)
}

// isLikelyText tells a text from a map or stream, whose bytes Artemis reads as UTF-16 and marks in no way.
// Those start with a control character or, like two bytes of ASCII, with one beyond ASCII.
func isLikelyText(body []byte) bool {
	// A surrogate with no partner is shown as a question mark.
	isASCII := func(r rune) bool { return r >= ' ' && r <= '~' && r != '?' }
	if first, _ := utf8.DecodeRune(body); isASCII(first) {
		return true
	}
	const lastSingleUnit = 0xffff
	return bytes.ContainsFunc(body, func(r rune) bool { return isASCII(r) || r > lastSingleUnit }) &&
		!bytes.ContainsFunc(body, func(r rune) bool {
			printable := unicode.IsGraphic(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune("\t\r\n", r)
			return !printable && r <= lastSingleUnit
		})
}

func (artemisVariant) headers(m *broker.Message) broker.Properties {
	return headersOf(m, m.ReplyTo, artemisGroupSequence)
}

// subscribe keeps groups from the first subscription, since a group sticks to the one that gets its first message.
func (artemisVariant) subscribe(c *consumer, queue string) []*frame {
	frames := []*frame{
		c.subscribeFrame(subscription{queue: queue, problem: errHidden}, artemisHiddenSelector, "AMQGroupID IS NULL"),
		c.subscribeFrame(subscription{queue: queue}, "NOT ("+artemisHiddenSelector+")"),
	}
	for _, f := range frames {
		f.add("subscription-type", "ANYCAST")
		f.add("consumer-window-size", "-1")
	}
	return frames
}

type artemisSender struct {
	*sender
	management *artemis.Management
}

func (artemisVariant) newSender(ctx context.Context, plain *sender) (broker.Sender, error) {
	s := &artemisSender{sender: plain}
	err := s.request(ctx, newFrame("SUBSCRIBE", "id", s.newID(), "destination", answerAddress,
		"subscription-type", "MULTICAST", "selector", "JMSCorrelationID = "+broker.Quote(s.secret)))
	if err == nil {
		s.management, err = artemis.NewManagement(ctx, s.ask, true)
	}
	return s, artemis.RefuseIfDenied(refusal(artemis.ManagementAddress, err))
}

func (s *artemisSender) ask(ctx context.Context, question *broker.Message) (*broker.Message, error) {
	question.ReplyTo, question.CorrelationID = broker.StringValue(answerAddress), broker.StringValue(s.secret)
	f := newFrame("SEND", "destination", artemis.ManagementAddress)
	f.body = question.Body.Data
	for _, property := range s.headers(question) {
		f.add(property.Name, property.Value.Text)
	}
	return s.exchange(ctx, f)
}

func (s *artemisSender) Management() *artemis.Management { return s.management }

func (s *artemisSender) Send(ctx context.Context, queue string, messages []*broker.Message, _ bool) []error {
	return s.management.Send(ctx, queue, messages, func(routing string, kept []*broker.Message) []error {
		return s.send(ctx, queue, kept, func(f *frame) {
			// Artemis makes no id for a STOMP send. Its AMQP consumers and selectors read this one.
			f.add(artemis.NativeID, broker.NewID())
			if routing != "" {
				f.add("destination-type", routing)
			}
		})
	})
}

var errNotText = errors.New("it is no TextMessage, although Artemis shows it as one over STOMP")

// typeVerifier finds the streams among texts. One that starts with a byte array has the very frame of a text.
type typeVerifier struct {
	client *broker.Client
	// types has each queue's latest list, which also covers deliveries that are still on their way.
	types map[string]map[string]string
}

func (artemisVariant) newVerifier(client *broker.Client, _ broker.Subscription) verifier {
	return typeVerifier{client, map[string]map[string]string{}}
}

func (typeVerifier) Close() {}

func (v typeVerifier) Verify(ctx context.Context, deliveries []*broker.Delivery) error {
	// A message born over AMQP has no type, and its frame tells how it was encoded.
	const textType, noType = "3", ""
	asked := map[string]bool{}
	for _, delivery := range deliveries {
		queue, m := delivery.Queue, delivery.Message
		if delivery.Problem != nil || m.Body.Kind != broker.TextBody {
			continue
		}
		if _, known := v.types[queue][m.Number]; !known && !asked[queue] {
			asked[queue] = true
			err := artemis.Manage(ctx, v.client, func(management *artemis.Management) (err error) {
				v.types[queue], err = management.TypesInDelivery(ctx, queue)
				return err
			})
			if err != nil {
				return err
			}
		}
		if kind := v.types[queue][m.Number]; kind != textType && kind != noType {
			delivery.Problem, delivery.Handle = errNotText, 0
		}
	}
	return nil
}
