package artemis

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"redeliver/broker"
)

const listedQueue = `{"data":[{"name":"orders","address":"orders","enabled":"%t","consumerCount":"0"}],"count":1}`

// answering gives empty settings, and the next of lists for each other question. An empty one is a failure.
func answering(lists ...string) Request {
	return func(_ context.Context, question *broker.Message) (*broker.Message, error) {
		result := "{}"
		if question.Properties.Get("_AMQ_OperationName").Text != "getAddressSettingsAsJSON" {
			result, lists = lists[0], lists[1:]
		}
		return &broker.Message{
			Properties: broker.Properties{{Name: "_AMQ_OperationSucceeded", Value: broker.StringValue(fmt.Sprint(result != ""))}},
			Body:       broker.Body{Kind: broker.TextBody, Data: []byte("[" + jsonText(result) + "]")},
		}, nil
	}
}

func TestManagementConfirmsASendOnlyBetweenTwoGoodAnswers(t *testing.T) {
	enabled, disabled := fmt.Sprintf(listedQueue, true), fmt.Sprintf(listedQueue, false)
	const multicast = `{"data":[{"name":"orders","address":"orders","routingType":"MULTICAST","enabled":"true"}]}`
	for name, c := range map[string]struct {
		lists                    []string
		sent, confirmed, refused bool
	}{
		"enabled":                  {lists: []string{enabled, enabled}, sent: true, confirmed: true},
		"created by the send":      {lists: []string{`{"data":[]}`, enabled}, sent: true, confirmed: true},
		"disabled":                 {lists: []string{disabled}, refused: true},
		"disabled, on an old one":  {lists: []string{`{"data":[{"name":"orders","address":"orders"}]}`, "false"}, refused: true},
		"disabled during the send": {lists: []string{enabled, disabled}, sent: true},
		"multicast":                {lists: []string{multicast, multicast}, refused: true},
		"failed before":            {lists: []string{""}},
		"failed after":             {lists: []string{enabled, ""}, sent: true},
		"not understood":           {lists: []string{`{"queues":[]}`}},
		"another queue":            {lists: []string{`{"data":[{"name":"other","address":"other"}]}`}},
	} {
		sent, management := false, &Management{request: answering(c.lists...)}
		err := management.Send(t.Context(), "orders", []*broker.Message{{}}, func(string, []*broker.Message) []error {
			sent = true
			return []error{nil}
		})[0]
		if sent != c.sent || (err == nil) != c.confirmed || errors.As(err, new(*broker.RefusedError)) != c.refused {
			t.Errorf("%s: sent %t, with the result %v", name, sent, err)
		}
	}
}

func TestAFailedListOfDeliveriesIsAnError(t *testing.T) {
	management := &Management{request: answering("")}
	if _, err := management.TypesInDelivery(t.Context(), "orders"); err == nil {
		t.Error("it passed for a list with no streams")
	}
}

func TestASlowAnswerIsNoDenial(t *testing.T) {
	slow := func(context.Context, *broker.Message) (*broker.Message, error) { return nil, context.DeadlineExceeded }
	if _, err := NewManagement(t.Context(), slow, false); err == nil || errors.Is(RefuseIfDenied(err), errCannotAsk) {
		t.Errorf("got %v", err)
	}
}

func TestTheDeadLetterAddressIsReadUnderBothNames(t *testing.T) {
	for _, text := range []string{`{"DLA":"RETRY.orders"}`, `{"deadLetterAddress":"RETRY.orders"}`} {
		var settings AddressSettings
		err := settings.UnmarshalJSON([]byte(text))
		if err != nil || settings.DeadLetterAddress != "RETRY.orders" || settings.MaxDeliveryAttempts != 10 {
			t.Errorf("%s: got %+v, %v", text, settings, err)
		}
	}
}
