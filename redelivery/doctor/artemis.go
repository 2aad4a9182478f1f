package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"redeliver/broker"
	"redeliver/broker/artemis"
	"redeliver/redelivery/policy"
)

// address is an Artemis queue, which may not exist yet, and the settings that apply to it.
type address struct {
	name   string
	exists bool
	queue  broker.QueueStats
	artemis.AddressSettings
}

func (v *visit) readAddress(ctx context.Context, name string) (a address, err error) {
	a.queue, a.exists = v.onBroker[broker.BareName(name)]
	a.name, _, _ = strings.Cut(cmp.Or(a.queue.Address, name), "::")
	a.AddressSettings, err = artemis.SettingsOf(ctx, v.Broker, a.name)
	return a, err
}

func (v *visit) checkArtemisQueue(ctx context.Context, c *checks) {
	if v.Broker.Driver().Name == "AMQP" && !policy.IsWildcard(c.queue) {
		c.run(ctx, "unconvertible messages", func(ctx context.Context) Check { return v.checkKept(ctx, v.Rules.Layout.IntakeOf(c.queue)) })
	}
	if v.onBroker == nil {
		c.add("address settings", notChecked("they are seen only with management", ""))
		return
	}
	if policy.IsWildcard(c.queue) {
		c.add("address settings", notChecked("a wildcard has none; the queues that it now covers are checked", ""))
		return
	}
	layout := v.Rules.Layout
	var work, intake, dead, hold address
	for name, into := range map[string]*address{
		c.queue: &work, layout.IntakeOf(c.queue): &intake, layout.DeadLetterOf(c.queue): &dead, layout.HoldOf(c.queue): &hold,
	} {
		var err error
		if *into, err = v.readAddress(ctx, name); err != nil {
			c.add("address settings", notChecked(err.Error(), ""))
			return
		}
	}
	c.add("dead-lettering", judgeDeadLettering(work, intake))
	c.add("delivery limit", judgeKeeping(intake, dead, hold))
	c.add("dropped sends", judgeDropping(work, intake, dead, hold))
}

// checkKept looks at where Artemis puts a message in the intake that it fails to convert to AMQP.
func (v *visit) checkKept(ctx context.Context, intake string) Check {
	const spare = "UNCONVERTIBLE"
	err := v.server.CheckDeadLetterQueue(ctx, v.Broker, intake)
	if exposed, is := errors.AsType[*broker.ExposedError](err); is && !errors.Is(exposed.Why, broker.ErrUnavailable) {
		return failed(fmt.Sprintf("Artemis deletes a message in %s that it cannot convert to AMQP: %v", intake, exposed.Why),
			addressSetting(intake, "dead-letter-address", spare)+"\n"+declaration(spare))
	} else if err != nil {
		return notChecked("the broker did not say where they go", "")
	}
	return ok("the broker would keep them")
}

func judgeDeadLettering(work, intake address) Check {
	var faults, fixes []string
	switch {
	case work.DeadLetterAddress == "":
		faults = append(faults, "it has no dead-letter-address, so its failures are deleted")
	case work.DeadLetterAddress != intake.name:
		faults = append(faults, fmt.Sprintf("its failures go to %s, not to %s", work.DeadLetterAddress, intake.name))
	case work.MaxDeliveryAttempts < 1:
		faults = append(faults, "its max-delivery-attempts has no limit, so failures never leave it")
	}
	routing := addressSetting(work.name, "dead-letter-address", intake.name, "max-delivery-attempts", "1")
	if len(faults) > 0 {
		fixes = append(fixes, routing)
	}
	if !intake.exists {
		faults, fixes = append(faults, intake.name+" has no queue, so a failure sent there is deleted"), append(fixes, declaration(intake.name))
	}
	check := verdict(faults, strings.Join(fixes, "\n"), "failures go to "+intake.name)
	if len(faults) == 0 && work.MaxDeliveryAttempts > 1 {
		check.Detail, check.Fix = fmt.Sprintf("%s, but only after %d deliveries", check.Detail, work.MaxDeliveryAttempts), routing
	}
	return check
}

// judgeKeeping looks for what takes a message out of redeliver's own queues.
func judgeKeeping(own ...address) Check {
	var faults, fixes, names []string
	for _, a := range own {
		before := len(faults)
		if a.MaxDeliveryAttempts > 0 {
			faults = append(faults, fmt.Sprintf("a message leaves %s after %d deliveries, and a lost connection can be one", a.name, a.MaxDeliveryAttempts))
		}
		if a.ExpiryDelay >= 0 || a.MaxExpiryDelay >= 0 {
			faults = append(faults, "messages in "+a.name+" are made to expire")
		}
		if names = append(names, a.name); len(faults) > before {
			fixes = append(fixes, keepSettings(a.name))
		}
	}
	return verdict(faults, strings.Join(fixes, "\n"), "no delivery limit or expiry on "+strings.Join(names, ", "))
}

// judgeDropping looks for the ways in which Artemis confirms a send and keeps nothing.
func judgeDropping(targets ...address) Check {
	var faults, fixes []string
	for _, a := range targets {
		if a.Drops() {
			faults = append(faults, a.name+" drops what it is sent when it is full")
			policies := []string{"address-full-policy", "PAGE", "page-full-policy", "FAIL"}
			// Older brokers do not know this one.
			if a.DiskFullMessagePolicy == "DROP" {
				policies = append(policies, "disk-full-policy", "BLOCK")
			}
			fixes = append(fixes, addressSetting(a.name, policies...))
		}
		if a.queue.Disabled {
			faults = append(faults, a.name+" is disabled, so it drops what it is sent")
			fixes = append(fixes, `Remove enabled="false" from the queue, or run its management operation enable.`)
		}
		if a.queue.PurgeOnNoConsumers || !a.exists && a.DefaultPurgeOnNoConsumers {
			faults = append(faults, a.name+" drops its messages whenever it has no consumer")
			fixes = append(fixes, `Set purge-on-no-consumers="false" on the queue, and`,
				addressSetting(a.name, "default-purge-on-no-consumers", "false"))
		}
		switch {
		case a.queue.Multicast && a.queue.Name == a.name:
			faults, fixes = append(faults, a.name+" is multicast, so what is sent to it as a queue misses it"), append(fixes, declaration(a.name))
		case a.queue.Filter != "" && a.queue.Name == a.name:
			faults = append(faults, fmt.Sprintf("%s drops what does not match its filter, %s", a.name, a.queue.Filter))
			fixes = append(fixes, declaration(a.name))
		}
	}
	return verdict(faults, strings.Join(fixes, "\n"), "no DROP policy or filter, and no disabled, purging or multicast queue")
}
