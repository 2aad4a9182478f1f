package artemis

import (
	"strings"
	"testing"

	"redeliver/broker/check"
)

func TestAHandlersQueuesFailOnlyWhereAMessageCanBeLost(t *testing.T) {
	stock := func(name string, change func(*routedAddress)) routedAddress {
		a := routedAddress{address{name: name, AddressSettings: AddressSettings{
			DeadLetterAddress: "DLQ", MaxDeliveryAttempts: 10,
			ExpiryDelay: -1, MaxExpiryDelay: -1, AutoCreateQueues: true,
		}}, true}
		change(&a)
		return a
	}
	same := func(*routedAddress) {}
	noDLQ := func(a *routedAddress) { a.keepsDeadLetters = false }
	for _, c := range []struct {
		work, intake func(*routedAddress)
		failure      string
	}{
		{same, same, ""},
		{same, func(a *routedAddress) { a.keepsDeadLetters, a.MaxDeliveryAttempts = false, -1 }, ""},
		{noDLQ, same, "escapes the handler is deleted"},
		{same, noDLQ, "with no dead-letter queue, it is deleted"},
		{same, func(a *routedAddress) { a.AutoCreateQueues = false }, "RETRY.q has no queue"},
		{same, func(a *routedAddress) { a.AddressFullMessagePolicy = "DROP" }, "RETRY.q drops"},
		{same, func(a *routedAddress) { a.queue.Filter = "a = 1" }, "a = 1"},
		{same, func(a *routedAddress) { a.ExpiryDelay = 5 }, "made to expire"},
	} {
		work, intake := stock("q", c.work), stock("RETRY.q", c.intake)
		failures := ""
		for _, got := range []check.Check{judgeHandler(work, intake), judgeLimits([]routedAddress{intake})} {
			if got.Status != check.OK {
				failures += got.Detail
			}
		}
		if !strings.Contains(failures, c.failure) || c.failure == "" && failures != "" {
			t.Errorf("got %q, want %q", failures, c.failure)
		}
	}
}
