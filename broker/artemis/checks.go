package artemis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"redeliver/broker"
	"redeliver/broker/check"
)

// CheckBroker asks for the delivery limit of intakes, where management cannot show it for each.
func (Dialect) CheckBroker(ctx context.Context, setUp broker.SetUp, canProbe bool, checks *check.List) {
	if setUp.Stats != nil || !canProbe || setUp.SharedIntake != "" || setUp.FromHandler {
		return
	}
	checks.Run(ctx, "delivery limit", func(ctx context.Context) check.Check {
		intake := setUp.Scratch.Intake
		var settings AddressSettings
		err := Manage(ctx, setUp.Client, func(m *Management) (err error) {
			settings, err = m.settings(ctx, intake)
			return err
		})
		switch {
		case err != nil:
			return check.Skip(err.Error(), "")
		case settings.MaxDeliveryAttempts > 0:
			fix := keepSettings(setUp.IntakePrefix + "#" + setUp.IntakeSuffix)
			return check.Fail(fmt.Sprintf(leavesAtLimit, intake, settings.MaxDeliveryAttempts), fix)
		}
		return check.Pass("no delivery limit on " + intake)
	})
}

const leavesAtLimit = "a message leaves %s after %d deliveries, and a lost connection can be one"

// address is a queue, which may not exist yet, and the settings that apply to it.
type address struct {
	name   string
	exists bool
	queue  broker.QueueStats
	AddressSettings
}

func (d Dialect) CheckQueue(ctx context.Context, setUp broker.SetUp, names broker.QueueNames, checks *check.List) {
	if setUp.Server.ReadingDeadLetters && !names.Wildcard {
		checks.Run(ctx, "unconvertible messages", func(ctx context.Context) check.Check {
			return judgeUnconvertible(names.Intake, d.CheckDeadLetterQueue(ctx, setUp.Client, names.Intake))
		})
	}
	if setUp.FromHandler && !names.Wildcard {
		checkHandlerRoute(ctx, setUp.Client, names, checks)
	}
	all, err := readAddresses(ctx, setUp, names)
	if err != nil {
		checks.Add("address settings", check.Skip(err.Error(), ""))
		return
	}
	work, intake, own := all[0], all[1], all[1:]
	if !setUp.FromHandler {
		checks.Add("dead-lettering", judgeDeadLettering(work, intake))
		checks.Add("delivery limit", judgeKeeping(own))
	}
	checks.Add("dropped sends", judgeDropping(work, own, setUp.Client.Driver().Alters != ""))
}

// readAddresses returns the work queue, its intake, and its dead-letter and hold queues.
func readAddresses(ctx context.Context, setUp broker.SetUp, names broker.QueueNames) (all []address, err error) {
	if setUp.Stats == nil {
		return nil, errors.New("they are seen only with management")
	}
	if names.Wildcard {
		return nil, errors.New("a wildcard has none; the queues that it now covers are checked")
	}
	for _, name := range []string{names.Work, names.Intake, names.DeadLetter, names.Hold} {
		queue, exists := setUp.Stats[broker.BareName(name)]
		name = broker.AddressOf(cmp.Or(queue.Address, name))
		settings, err := settingsOf(ctx, setUp.Client, name)
		if err != nil {
			return nil, err
		}
		all = append(all, address{name, exists, queue, settings})
	}
	return all, nil
}

// judgeUnconvertible reads CheckDeadLetterQueue's answer about an intake.
func judgeUnconvertible(intake string, err error) check.Check {
	const spare = "UNCONVERTIBLE"
	exposed, isExposed := errors.AsType[*broker.ExposedError](err)
	switch {
	case isExposed && !errors.Is(exposed.Why, broker.ErrUnavailable):
		const detail = "Artemis deletes a message in %s that it cannot convert to AMQP: %v"
		fix := addressSetting(intake, "dead-letter-address", spare) + "\n" + declaration(spare)
		return check.Fail(fmt.Sprintf(detail, intake, exposed.Why), fix)
	case err != nil:
		return check.Skip("the broker did not say where they go", "")
	}
	return check.Pass("the broker would keep them")
}

func judgeDeadLettering(work, intake address) check.Check {
	var faults check.Faults
	routing := routeSettings(work.name, intake.name)
	switch {
	case work.DeadLetterAddress == "":
		faults.Add("it has no dead-letter-address, so its failures are deleted", routing)
	case work.DeadLetterAddress != intake.name:
		faults.Add(fmt.Sprintf("its failures go to %s, not to %s", work.DeadLetterAddress, intake.name), routing)
	case work.MaxDeliveryAttempts < 1:
		faults.Add("its max-delivery-attempts has no limit, so failures never leave it", routing)
	}
	if !intake.exists {
		faults.Add(intake.name+" has no queue, so a failure sent there is deleted", declaration(intake.name))
	}
	detail := "failures go to " + intake.name
	if work.MaxDeliveryAttempts > 1 {
		detail += fmt.Sprintf(", but only after %d deliveries", work.MaxDeliveryAttempts)
		return faults.Or(check.Advise(detail, routing))
	}
	return faults.Or(check.Pass(detail))
}

// judgeKeeping looks for what takes a message out of redeliver's own queues.
func judgeKeeping(own []address) check.Check {
	var faults check.Faults
	var names []string
	for _, a := range own {
		names = append(names, a.name)
		var problems []string
		if a.MaxDeliveryAttempts > 0 {
			problems = append(problems, fmt.Sprintf(leavesAtLimit, a.name, a.MaxDeliveryAttempts))
		}
		if a.ExpiryDelay >= 0 || a.MaxExpiryDelay >= 0 {
			problems = append(problems, "messages in "+a.name+" are made to expire")
		}
		if problems != nil {
			faults.Add(strings.Join(problems, "; "), keepSettings(a.name))
		}
	}
	return faults.Or(check.Pass("no delivery limit or expiry on " + strings.Join(names, ", ")))
}

// judgeDropping looks for the ways in which Artemis confirms a send and keeps nothing. The work queue may have a
// filter, since each retry is held against it. redeliver's own queues must take every message.
func judgeDropping(work address, own []address, asStrings bool) check.Check {
	var faults check.Faults
	detail := "no DROP policy or filter, and no disabled, purging or multicast queue"
	work.findDrops(&faults)
	if filter := work.queue.Filter; filter != "" {
		detail = "no DROP policy, and no disabled, purging or multicast queue; a retry must match the filter " + filter
		if !canMatch(filter, asStrings) {
			const problem = "%s drops what does not match its filter, %s, and no retry is certain to match"
			faults.Add(fmt.Sprintf(problem, work.queue.Name, filter),
				"Remove the filter, or write it in the terms that docs/setup.md lists.")
		}
	}
	for _, a := range own {
		a.findDrops(&faults)
		if a.queue.Filter != "" && a.queue.Name == a.name && !a.queue.Multicast {
			faults.Add(a.name+" drops what does not match its filter, "+a.queue.Filter, declaration(a.name))
		}
	}
	return faults.Or(check.Pass(detail))
}

func (a address) findDrops(faults *check.Faults) {
	if a.Drops() {
		policies := []string{"address-full-policy", "PAGE", "page-full-policy", "FAIL"}
		// Older brokers do not know this one.
		if a.DiskFullMessagePolicy == "DROP" {
			policies = append(policies, "disk-full-policy", "BLOCK")
		}
		faults.Add(a.name+" drops what it is sent when it is full", addressSetting(a.name, policies...))
	}
	if a.queue.Disabled {
		faults.Add(a.name+" is disabled, so it drops what it is sent",
			`Remove enabled="false" from the queue, or run its management operation enable.`)
	}
	if a.queue.PurgeOnNoConsumers || !a.exists && a.DefaultPurgeOnNoConsumers {
		faults.Add(a.name+" drops its messages whenever it has no consumer",
			`Set purge-on-no-consumers="false" on the queue, and`,
			addressSetting(a.name, "default-purge-on-no-consumers", "false"))
	}
	if a.queue.Multicast && a.queue.Name == a.name {
		faults.Add(a.name+" is multicast, so what is sent to it as a queue misses it", declaration(a.name))
	}
}
