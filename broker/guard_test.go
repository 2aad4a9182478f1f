package broker

import (
	"context"
	"errors"
	"fmt"
	"testing"
)

const listedQueue = `{"data":[{"name":"orders","address":"orders","enabled":"%t","consumerCount":"0"}],"count":1}`

// answering gives empty settings, and the next of lists for each other question. An empty one is a failure.
func answering(lists ...string) Ask {
	return func(_ context.Context, question *Message) (*Message, error) {
		result := "{}"
		if question.Properties.Get("_AMQ_OperationName").Text != "getAddressSettingsAsJSON" {
			result, lists = lists[0], lists[1:]
		}
		return &Message{
			Properties: Properties{{"_AMQ_OperationSucceeded", StringValue(fmt.Sprint(result != ""))}},
			Body:       Body{TextBody, []byte("[" + jsonText(result) + "]")},
		}, nil
	}
}

func TestGuardConfirmsASendOnlyBetweenTwoGoodAnswers(t *testing.T) {
	enabled, disabled := fmt.Sprintf(listedQueue, true), fmt.Sprintf(listedQueue, false)
	for name, c := range map[string]struct {
		lists                    []string
		sent, confirmed, refused bool
	}{
		"enabled":                  {lists: []string{enabled, enabled}, sent: true, confirmed: true},
		"created by the send":      {lists: []string{`{"data":[]}`, enabled}, sent: true, confirmed: true},
		"disabled":                 {lists: []string{disabled}, refused: true},
		"disabled, on an old one":  {lists: []string{`{"data":[{"name":"orders","address":"orders"}]}`, "false"}, refused: true},
		"disabled during the send": {lists: []string{enabled, disabled}, sent: true},
		"failed before":            {lists: []string{""}},
		"failed after":             {lists: []string{enabled, ""}, sent: true},
		"not understood":           {lists: []string{`{"queues":[]}`}},
		"another queue":            {lists: []string{`{"data":[{"name":"other","address":"other"}]}`}},
	} {
		sent, guard := false, &Guard{ask: answering(c.lists...)}
		err := guard.Send(t.Context(), "orders", []*Message{{}}, func(string, []*Message) []error {
			sent = true
			return []error{nil}
		})[0]
		if sent != c.sent || (err == nil) != c.confirmed || errors.As(err, new(*RefusedError)) != c.refused {
			t.Errorf("%s: sent %t, with the result %v", name, sent, err)
		}
	}
}

func TestAFailedListOfDeliveriesIsAnError(t *testing.T) {
	guard := &Guard{ask: answering("")}
	if _, err := guard.typesInDelivery(t.Context(), "orders"); err == nil {
		t.Error("it passed for a list with no streams")
	}
}

func TestASlowAnswerIsNoDenial(t *testing.T) {
	slow := func(context.Context, *Message) (*Message, error) { return nil, context.DeadlineExceeded }
	if _, err := NewGuard(t.Context(), slow, false); err == nil || IsDenial(err) {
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

func TestAnExpiryThatCannotBePreventedIsUnsafe(t *testing.T) {
	_, err := ProbeExpiry(func(bool) (*Message, error) { return &Message{Expires: TimeOf(1)}, nil })
	if !errors.As(err, new(*UnsafeError)) {
		t.Errorf("got %v", err)
	}
}

func TestSurelyMatches(t *testing.T) {
	properties := Properties{
		{"region", StringValue("o'z")}, {"cents", IntValue(1250)}, {"rush", Value{Boolean, "true"}},
		{"rate", Value{Double, "NaN"}}, {"AMQPriority", IntValue(9)},
	}
	for filter, want := range map[string]bool{
		"region = 'o''z'": true, "region <> 'eu'": true, "region in ('eu','o''z')": true, "region IS NOT NULL": true,
		"cents>=1250 AND (absent = 1 OR rush = TRUE)": true, "cents > -0.5": true, "cents = 1 AND cents = 2 OR cents < 2000": true,
		"region = 'eu'": false, "absent <> 'eu'": false, "region > 'a'": false, "cents = '1250'": false, "rate < 1": false,
		"cents = 1 AND (cents = 2 OR cents < 2000)": false, "NOT (cents = 1250)": false, "NOT cents = 1 OR cents = 1": false,
		"cents = 01250": false, "cents = 1250 + 1": false, "cents > 1 -2": false, "AMQPriority = 9": false,
		"region IS NULL": false, "region NOT IN ('o''z')": false, "(cents = 1250": false, "cents IN (": false, "": false,
	} {
		if got := surelyMatches(filter, properties, false); got != want {
			t.Errorf("%s: got %t", filter, got)
		}
	}
	if surelyMatches("cents > 0", properties, true) || !surelyMatches("region = 'o''z'", properties, true) {
		t.Error("as strings, only strings should match")
	}
}
