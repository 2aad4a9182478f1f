package artemis

import (
	"context"
	"fmt"
	"strings"

	"redeliver/broker"
	"redeliver/broker/check"
)

// routedAddress is an address, and whether Artemis keeps what it dead-letters from there.
type routedAddress struct {
	address
	keepsDeadLetters bool
}

// checkHandlerRoute judges a queue whose consumers send their own failures to the intake. It needs no management.
func checkHandlerRoute(ctx context.Context, client *broker.Client, names broker.QueueNames, checks *check.List) {
	ctx, cancel := context.WithTimeout(ctx, check.Timeout)
	defer cancel()
	var all []routedAddress
	for _, name := range []string{names.Work, names.Intake, names.DeadLetter, names.Hold} {
		var found routedAddress
		err := Manage(ctx, client, func(m *Management) (err error) {
			found, err = m.routedAddress(ctx, name)
			return err
		})
		if err != nil {
			checks.Add("handler", check.Skip(err.Error(), ""))
			return
		}
		all = append(all, found)
	}
	checks.Add("handler", judgeHandler(all[0], all[1]))
	checks.Add("delivery limit", judgeLimits(all[1:]))
}

func (m *Management) routedAddress(ctx context.Context, name string) (routedAddress, error) {
	queue, err := m.queue(ctx, name)
	if err != nil {
		return routedAddress{}, err
	}
	found := routedAddress{address: address{name: name, exists: queue.exists()}}
	found.queue = broker.QueueStats{
		Name: name, Filter: queue.Filter, Multicast: queue.RoutingType == "MULTICAST",
		Disabled: queue.Enabled == "false", PurgeOnNoConsumers: queue.PurgeOnNoConsumers,
	}
	found.AddressSettings, err = m.settings(ctx, name)
	if err != nil || found.DeadLetterAddress == "" {
		return found, err
	}
	bound, err := m.text(ctx, "broker", "listBindingsForAddress", jsonText(found.DeadLetterAddress))
	found.keepsDeadLetters = bound != "" || found.AutoCreateDeadLetterResources
	return found, err
}

func (a routedAddress) deletesAtLimit() bool { return a.MaxDeliveryAttempts > 0 && !a.keepsDeadLetters }

// judgeHandler makes sure that the broker keeps both what a handler sends and what escapes it.
func judgeHandler(work, intake routedAddress) check.Check {
	var faults check.Faults
	if !intake.exists && !intake.AutoCreateQueues {
		faults.Add(intake.name+" has no queue, and a send does not create one", declaration(intake.name))
	}
	if intake.queue.Filter != "" {
		faults.Add(intake.name+" drops what does not match its filter, "+intake.queue.Filter, declaration(intake.name))
	}
	intake.findDrops(&faults)
	if work.deletesAtLimit() {
		spare := Dialect{}.DefaultDeadLetterQueue()
		faults.Add("a failure that escapes the handler is deleted, for lack of a dead-letter queue",
			addressSetting(work.name, "dead-letter-address", spare), declaration(spare))
	}
	return faults.Or(check.Pass(intake.name + " takes what the handler sends, and the broker keeps what escapes it"))
}

// judgeLimits allows a delivery limit on redeliver's own queues, as long as the broker keeps what passes it.
func judgeLimits(own []routedAddress) check.Check {
	var faults check.Faults
	var limited []string
	for _, a := range own {
		switch {
		case a.deletesAtLimit():
			problem := fmt.Sprintf(leavesAtLimit, a.name, a.MaxDeliveryAttempts)
			faults.Add(problem+"; with no dead-letter queue, it is deleted", keepSettings(a.name))
		case a.ExpiryDelay >= 0 || a.MaxExpiryDelay >= 0:
			faults.Add("messages in "+a.name+" are made to expire", keepSettings(a.name))
		case a.MaxDeliveryAttempts > 0:
			const move = "from %s to %s after %d"
			limited = append(limited, fmt.Sprintf(move, a.name, a.DeadLetterAddress, a.MaxDeliveryAttempts))
		}
	}
	if limited == nil {
		return faults.Or(check.Pass("no delivery limit or expiry on redeliver's queues"))
	}
	detail := "lost connections delete nothing, but can move a message " + strings.Join(limited, ", ")
	return faults.Or(check.Advise(detail, "To prevent that, lift the limit as docs/setup.md shows."))
}
