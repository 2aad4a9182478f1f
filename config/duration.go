package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"redeliver/redelivery/policy"
)

// A limit is the longest that a duration may be. The zero value is none.
type limit struct {
	longest time.Duration
	name    string
}

func ceilingLimit(ceiling time.Duration) limit { return limit{ceiling, "delay_ceiling"} }

func readCeiling(v value) time.Duration {
	if !v.present() {
		return policy.DefaultCeiling
	}
	if ceiling, ok := v.duration(limit{policy.MaxCeiling, "the highest ceiling"}); ok {
		return ceiling
	}
	return policy.MaxCeiling // So that one fault is not reported again for every delay.
}

// duration reads a positive duration. This is the hard max-delay check.
func (v value) duration(l limit) (time.Duration, bool) {
	text, ok := v.word()
	if !ok {
		return 0, false
	}
	d, err := policy.ParseDuration(text)
	switch {
	case errors.Is(err, policy.ErrNoUnit):
		v.fail(l.describeBareNumber(text))
	case err != nil:
		v.fail(err.Error())
	case d == 0:
		v.fail("must be at least 1ms")
	case l.exceededBy(d):
		v.fail(text + " is " + l.describeExcess(text, d))
	default:
		return d, true
	}
	return 0, false
}

// optionalDuration also reads "off", as zero.
func (v value) optionalDuration() (time.Duration, bool) {
	if word, ok := v.word(); !ok || word == "off" {
		return 0, ok
	}
	return v.duration(limit{})
}

func (l limit) exceededBy(d time.Duration) bool { return l.longest > 0 && d > l.longest }

var digitGroups = strings.NewReplacer("_", "", ",", "", " ", "")

// describeBareNumber reads the number as milliseconds, as Camel and ActiveMQ would.
func (l limit) describeBareNumber(text string) string {
	number := digitGroups.Replace(text)
	d, err := policy.ParseDuration(number + "ms")
	switch {
	case err != nil || d == 0:
		return text + " has no unit: write a duration such as 500ms, 30s, 5m or 1h"
	case l.exceededBy(d):
		return text + " has no unit. As milliseconds it is " + l.describeExcess(number+"ms", d)
	case d < time.Second:
		return fmt.Sprintf("%s has no unit. Did you mean %ss, or %sms?", text, text, text)
	}
	return fmt.Sprintf("%s has no unit. As milliseconds it is %s. Did you mean %s?",
		text, policy.Hours(d), policy.FormatDuration(d))
}

func (l limit) describeExcess(text string, d time.Duration) string {
	likely := l.likelyIntended(text, d)
	message := fmt.Sprintf("%s, over %s (%s). Did you mean %s",
		policy.Hours(d), l.name, policy.FormatDuration(l.longest), policy.FormatDuration(likely))
	if strings.HasSuffix(text, "ms") {
		message += fmt.Sprintf(" (%dms)", likely.Milliseconds())
	}
	if d <= policy.MaxCeiling {
		return message + "? If not, it needs delay_ceiling: " + policy.FormatDuration(d)
	}
	return message + "?"
}

var oneUnit = regexp.MustCompile(`^(\d+) ?[a-z]+$`)

// likelyIntended drops extra zeros if that leaves a round value within the limit, and else offers the limit.
func (l limit) likelyIntended(text string, d time.Duration) time.Duration {
	if parts := oneUnit.FindStringSubmatch(text); parts != nil {
		for number, _ := strconv.ParseInt(parts[1], 10, 64); number > 0 && number%10 == 0; number /= 10 {
			d /= 10
			if d <= l.longest {
				if oneUnit.MatchString(policy.FormatDuration(d)) {
					return d
				}
				break
			}
		}
	}
	return l.longest
}
