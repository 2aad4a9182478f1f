package audit

import (
	"maps"
	"slices"
	"strings"

	"redeliver/redelivery/audit/model"
)

// maxSubstitutions ends placeholders that refer to each other, and maxValueBytes those that multiply.
const (
	maxSubstitutions = 64
	maxValueBytes    = 8192
)

// resolved is a value with its placeholders filled, or the reason why it has none.
type resolved struct {
	model.Value
	from    *model.Place
	unknown string
}

// resolve fills placeholders, from one profile where it has a value. It adds the profiles it meets to others.
func (x *propertyIndex) resolve(value model.Value, profile string, others map[string]bool) resolved {
	result := resolved{Value: value}
	for range maxSubstitutions {
		span := model.Placeholder.FindStringIndex(result.Text)
		if span == nil {
			if _, name, found := strings.Cut(result.Text, model.OpaqueMark); found {
				result.unknown, _, _ = strings.Cut(name, model.OpaqueMark)
			}
			return result
		}
		inner := strings.Trim(strings.TrimPrefix(result.Text[span[0]:span[1]], "$"), "{} ?")
		for _, function := range []string{"env:", "sys:", "properties:"} {
			inner = strings.TrimPrefix(inner, function)
		}
		key, text, hasDefault := strings.Cut(inner, ":")
		if values := x.nearest(key, value.File); len(values) > 0 {
			chosen := values[0]
			for _, candidate := range values {
				others[candidate.profile] = true
				if candidate.profile == profile {
					chosen = candidate
				}
			}
			text, result.from = chosen.text, &chosen.Place
		} else if !hasDefault {
			name := strings.ReplaceAll(key, model.OpaqueMark, "")
			text = model.Opaque("the placeholder " + name + ", which no file nearby fills")
		} else if text != "-1" {
			// The shell writes ${NAME:-5000} and ${NAME:--1}. Spring's only useful negative is -1.
			text = strings.TrimPrefix(text, "-")
		}
		result.Text = result.Text[:span[0]] + text + result.Text[span[1]:]
		if len(result.Text) > maxValueBytes {
			break
		}
	}
	result.unknown = "placeholders that refer to each other"
	return result
}

// judge returns one policy for each different way in which the project's profiles fill a declaration,
// and for each error handler that makes a difference to it.
func (x *propertyIndex) judge(d *model.Declaration) []Policy {
	var policies []Policy
	seen, profiles := map[string]bool{}, map[string]bool{}
	try := func(profile string) {
		for _, handler := range d.ErrorHandlers() {
			policy := assessWorst(d, handler, func(value model.Value) resolved {
				return x.resolve(value, profile, profiles)
			})
			key := policy.WorstCase
			for _, setting := range policy.Settings {
				key += setting.Name + setting.Value
			}
			for _, finding := range policy.Findings {
				key += finding.Message
			}
			if !seen[key] {
				seen[key] = true
				policies = append(policies, policy)
			}
		}
	}
	try("")
	for _, profile := range slices.Sorted(maps.Keys(profiles)) {
		try(profile)
	}
	return policies
}

func (x *propertyIndex) fillsPlaceholder(d *model.Declaration) bool {
	for _, value := range d.Values {
		if !x.used[value.Place] {
			return false
		}
	}
	return true
}
