package audit

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"redeliver/redelivery/audit/model"
)

const (
	blockingWarning = minute
	blockingDanger  = 5 * minute
)

func (a *assessment) checkRetries() {
	a.checkCount()
	a.checkWaits()
	a.checkZeros()
}

// parkingAddress matches Artemis addresses whose messages must outlast any number of deliveries.
var parkingAddress = regexp.MustCompile(`^(RETRY|DEAD|HOLD)\.|^(DLQ|DLA|ExpiryQueue)(\.|$)`)

func (a *assessment) parks() bool {
	return a.Product == model.Artemis && parkingAddress.MatchString(a.Queue)
}

func (a *assessment) checkCount() {
	if a.countKnown && a.retries == forEver && !a.parks() {
		a.find(Danger, "unlimited-retries", []model.Role{model.Count},
			fmt.Sprintf("unlimited retries: with %s=%s a message that can never succeed is retried for ever",
				a.resolved[model.Count].Name, a.shown[model.Count]))
	}
}

func (a *assessment) checkWaits() {
	longest, retry := a.longest()
	if !a.waitsKnown || retry == 0 {
		return
	}
	// With an unknown count, a wait beyond the first may never happen.
	severity, condition := Danger, ""
	if !a.countKnown {
		severity, condition = Warning, ", if it is retried that often"
	}
	blamed := []model.Role{model.DelayPattern, model.MaxDelay, model.BackOff, model.Delay, model.InitialDelay}
	if retry == 1 {
		blamed = []model.Role{model.DelayPattern, model.InitialDelay, model.Delay}
	} else if longest < a.limit || a.growth == 1 {
		blamed = []model.Role{model.DelayPattern, model.BackOff, model.Multiplier, model.Delay}
	}
	length := "up to " + words(longest) + " at a time"
	if math.IsInf(longest, 1) {
		length = "longer each time"
		retry = a.firstReaching(day)
		longest = a.wait(retry)
	}
	if longest > hour {
		a.find(severity, "long-wait", blamed,
			fmt.Sprintf("a wait over an hour: %s before retry %d%s", words(longest), retry, condition))
	}
	if a.growth > 1 && a.second > 0 && math.IsInf(a.limit, 1) && a.retries > 1 {
		uncapped := Warning
		if longest > hour {
			uncapped = severity
		}
		a.find(uncapped, "no-cap", []model.Role{model.MaxDelay, model.BackOff},
			fmt.Sprintf("growth with no cap: each wait is %s times the last; set maximumRedeliveryDelay",
				model.FormatNumber(a.growth)))
	}
	if why := a.blocks(); why != "" && longest > blockingWarning {
		if longest <= blockingDanger {
			severity = Warning
		}
		a.find(severity, "blocks-consumer", blamed,
			fmt.Sprintf("a long wait blocks the consumer (%s%s): %s", length, condition, why))
	}
}

// blocks says why the consumer can do nothing else during a wait, or is empty if it can.
func (a *assessment) blocks() string {
	switch {
	case a.Product == model.ClassicClient && !a.NonBlocking:
		return "the messages behind this one wait with it"
	case a.Product != model.Camel:
		return ""
	case !a.flag(model.Async):
		return "its thread sleeps, holding the message"
	case a.Transacted:
		return "on a transacted route its thread sleeps even with asyncDelayedRedelivery"
	}
	return ""
}

// usualWaits are the round waits that are not round once multiplied by ten, or are common enough to suspect.
var usualWaits = []float64{10 * minute, 15 * minute, 20 * minute, hour, 2 * hour, day}

func (a *assessment) checkZeros() {
	for _, role := range []model.Role{model.InitialDelay, model.Delay, model.MaxDelay} {
		millis, _ := model.Arithmetic(a.shown[role])
		meant := millis / 10
		if meant == 10*hour {
			meant = hour
		}
		if slices.Contains(usualWaits, meant) {
			a.find(Warning, "extra-zero", []model.Role{role},
				fmt.Sprintf("a probable extra zero: %s=%s is %s; did you mean %s (%s)?",
					a.resolved[role].Name, a.shown[role], words(millis), model.FormatNumber(meant), words(meant)))
		}
	}
}

var intakeEndpoint = regexp.MustCompile(`(?i)^[^?]*[:./]RETRY(\.|\?|$)`)

func (a *assessment) checkDeadLetterChannel() {
	if !a.DeadLetterChannel || a.flag(model.UseOriginal) || a.unknowns[model.UseOriginal] != "" {
		return
	}
	// The loop needs the failure to come back, which is certain only for an intake queue.
	if intakeEndpoint.MatchString(a.resolved[model.DeadLetterURI].Text) {
		a.find(Danger, "original-message", nil,
			"deadLetterChannel without useOriginalMessage: a route that drops the Retry headers would retry for ever")
	} else {
		a.find(Warning, "original-message", nil,
			"deadLetterChannel without useOriginalMessage sends the message as the route left it; "+
				"pointed at redeliver, a route that drops the Retry headers would retry for ever")
	}
}
