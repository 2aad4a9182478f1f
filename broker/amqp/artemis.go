package amqp

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker"
	"redeliver/broker/artemis"
	"redeliver/broker/classic"
)

// replyKinds are the prefixes of a reply-to, by their number in annotationReplyTo.
var replyKinds = [...]string{"queue://", "topic://", "temp-queue://", "temp-topic://"}

var errHiddenBody = errors.New("over AMQP Artemis shows its type but not its body")

// artemisTypedID matches a string that Artemis would escape on its way in, taking it for an id of another AMQP type.
var artemisTypedID = regexp.MustCompile(`^ID:AMQP_(STRING|UUID|ULONG|BINARY|NO_PREFIX):`)

type artemisVariant struct{}

func (artemisVariant) Server() broker.Server {
	can := artemis.Capabilities()
	can.CanBrowse, can.ConsumerPriority, can.ReadingDeadLetters = true, true, true
	return broker.Server{Dialect: artemis.Dialect{}, Capabilities: can}
}

func (artemisVariant) selector(s broker.Selector) string { return s.Text(artemis.Syntax) }
func (artemisVariant) newPager() *classic.Pager          { return nil }

// address needs no prefix: the link's capability asks for a queue.
func (artemisVariant) address(queue string) string { return queue }

// newMessageID makes one, since Artemis does not.
func (artemisVariant) newMessageID() broker.Value { return broker.StringValue(broker.NewID()) }

func (artemisVariant) read(delivery *broker.Delivery) error {
	err := undoConversion(delivery.Message)
	delivery.Failure = artemis.ExtractFailure(delivery.Message)
	return err
}

// undoConversion takes off a Core message what Artemis put on it for AMQP.
func undoConversion(m *broker.Message) error {
	m.Extras.Delete(annotationTo)
	if m.ReplyTo.Kind == broker.String {
		kind := m.Extras.Get(annotationReplyTo)
		if len(kind.Text) == 1 && kind.Text >= "0" && kind.Text <= "3" {
			m.Extras.Delete(annotationReplyTo)
			m.ReplyTo.Text = replyKinds[kind.Text[0]-'0'] + m.ReplyTo.Text
		} else if strings.Contains(m.ReplyTo.Text, "://") {
			m.ReplyTo = broker.Value{Kind: broker.Opaque, Text: string(variable(codeString32, m.ReplyTo.Text))}
		}
	}
	if err := artemis.ExtractCompression(m); err != nil {
		return err
	}
	jmsType := m.Extras.Get(annotationType).Text
	switch kind := m.Body.Kind; {
	case kind == broker.NoBody && (jmsType == jmsText || jmsType == jmsBytes):
		return errHiddenBody
	case kind == broker.BytesBody && jmsType == jmsText && !hasContentType(m):
		// It has inherited the encoding of a message that its producer received.
		m.Body.Kind = broker.TextBody
		m.Extras.Delete(annotationType)
	case kind == broker.BytesBody && jmsType == jmsBytes, kind == broker.TextBody && jmsType == jmsText:
		// The body says as much, and a route would copy the annotation onto messages of other types.
		m.Extras.Delete(annotationType)
	}
	return nil
}

func (artemisVariant) checkSupported(m *broker.Message) error {
	if artemisTypedID.MatchString(m.CorrelationID.Plain()) {
		return errTypedID
	}
	return nil
}

func (artemisVariant) adapt(m *broker.Message) {
	for number, prefix := range replyKinds {
		if name, ok := strings.CutPrefix(m.ReplyTo.Plain(), prefix); ok {
			m.ReplyTo.Text = name
			m.Extras.Set(annotationReplyTo, broker.Value{Kind: broker.Byte, Text: fmt.Sprint(number)})
			return
		}
	}
}

func (artemisVariant) sources(wanted broker.Subscription) (sources []source) {
	for _, queue := range wanted.Queues {
		from := source{address: queue, queue: queue}
		if wanted.Exclusive {
			from.priority = 127
		}
		sources = append(sources, from)
	}
	return sources
}

func (artemisVariant) browseSource(queue string) (string, goamqp.SenderSettleMode) {
	return queue, goamqp.SenderSettleModeUnsettled
}

type artemisSender struct {
	*sender
	management *artemis.Management
}

func (artemisVariant) newSender(ctx context.Context, plain *sender) (broker.Sender, error) {
	s := &artemisSender{sender: plain}
	return s, artemis.RefuseIfDenied(refusal(artemis.ManagementAddress, s.startManagement(ctx)))
}

func (s *artemisSender) startManagement(ctx context.Context) error {
	answers, err := s.temporaryQueue(ctx)
	if err != nil {
		return err
	}
	questions, err := s.session.NewSender(ctx, artemis.ManagementAddress, nil)
	if err != nil {
		return err
	}
	request := func(ctx context.Context, question *broker.Message) (*broker.Message, error) {
		question.ReplyTo = broker.StringValue(answers.Address())
		payload, err := payloadOf(s.variant, artemis.ManagementAddress, question, time.Now())
		if err == nil {
			payload, err = exchange(ctx, questions, answers, payload)
		}
		if err != nil && s.management != nil {
			// A late answer would be taken for the next question's.
			s.abort()
		}
		return deliveryOf(s.variant, payload).Message, err
	}
	s.management, err = artemis.NewManagement(ctx, request, false)
	return err
}

func (s *artemisSender) Management() *artemis.Management { return s.management }

func (s *artemisSender) Send(ctx context.Context, queue string, messages []*broker.Message, _ bool) []error {
	defer context.AfterFunc(ctx, s.abort)()
	return s.management.Send(ctx, queue, messages, func(_ string, kept []*broker.Message) []error {
		return s.withLink(ctx, queue, len(kept), func(link *goamqp.Sender) []error {
			return s.transfer(ctx, link, queue, kept)
		})
	})
}
