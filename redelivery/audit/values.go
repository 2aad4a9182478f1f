package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"redeliver/redelivery/audit/model"
	"redeliver/redelivery/policy"
)

// quotable text is too plain to be a URL or a secret's surroundings.
var quotable = regexp.MustCompile(`^[\w .,+*-]{0,24}$`)

var delayRoles = []model.Role{model.InitialDelay, model.Delay, model.MaxDelay, model.EarlierDelay}

// valueReader turns a declaration's text into numbers. Only a value that is asked for can count as unknown.
type valueReader struct {
	resolved map[model.Role]resolved
	shown    map[model.Role]string
	unknowns map[model.Role]string
}

func (r *valueReader) has(role model.Role) bool {
	_, set := r.resolved[role]
	return set
}

// text returns a value without its quotes or Spring's #{...}.
func (r *valueReader) text(role model.Role) (string, bool) {
	value, set := r.resolved[role]
	if value.unknown != "" {
		r.unknowns[role] = "comes from " + value.unknown
		return "", false
	}
	text := strings.Trim(value.Text, "\"' \t\n")
	if inner, isSpEL := strings.CutPrefix(text, "#{"); isSpEL {
		text = strings.NewReplacer("L", "", "}", "").Replace(inner)
	}
	return strings.TrimSpace(text), set
}

func (r *valueReader) reject(role model.Role, text, wanted string) {
	r.unknowns[role] = "is not " + wanted
	if quotable.MatchString(text) && r.resolved[role].from == nil {
		r.unknowns[role] = fmt.Sprintf("is %q, which is not %s", text, wanted)
	}
}

func (r *valueReader) number(role model.Role, fallback float64) float64 {
	text, ok := r.text(role)
	if !ok {
		return fallback
	}
	number, ok := model.Arithmetic(text)
	if !ok && slices.Contains(delayRoles, role) {
		duration, err := policy.ParseDuration(strings.TrimPrefix(strings.ToUpper(text), "PT"))
		number, ok = float64(duration/time.Millisecond), err == nil
	}
	if !ok {
		r.reject(role, text, "a number")
		return fallback
	}
	r.shown[role] = model.FormatNumber(number)
	return number
}

func (r *valueReader) flag(role model.Role) bool {
	text, ok := r.text(role)
	if !ok {
		return false
	}
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		r.shown[role] = "true"
	case "false", "no", "off", "0":
		r.shown[role] = "false"
	default:
		r.reject(role, text, "true or false")
	}
	return r.shown[role] == "true"
}

// pattern reads Camel's "5:1000;10:5000".
func (r *valueReader) pattern() []step {
	text, _ := r.text(model.DelayPattern)
	if text == "" {
		return nil
	}
	steps := []step{{from: 1}}
	for group := range strings.SplitSeq(strings.TrimSuffix(text, ";"), ";") {
		from, wait, _ := strings.Cut(group, ":")
		retry, fromErr := strconv.ParseUint(strings.TrimSpace(from), 10, 31)
		millis, waitErr := strconv.ParseUint(strings.TrimSpace(wait), 10, 63)
		if fromErr != nil || waitErr != nil {
			r.reject(model.DelayPattern, text, "a list such as 1:1000;5:60000")
			return nil
		}
		// Camel stops at the first group not yet reached, so one out of order replaces the one before it.
		if last := &steps[len(steps)-1]; int(retry) <= last.from {
			last.wait = float64(millis)
		} else {
			steps = append(steps, step{int(retry), float64(millis)})
		}
	}
	r.shown[model.DelayPattern] = strings.Join(strings.Fields(text), "")
	return steps
}
