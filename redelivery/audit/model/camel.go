package model

import (
	"maps"
	"slices"
)

// resetByCamel4 has the values that an onException of Camel 4 takes from the defaults and not from its handler.
var resetByCamel4 = []Role{Delay, Multiplier, MaxDelay, JitterFactor, JitterPercent, EarlierDelay}

// ErrorHandlers returns the handlers that an onException refines, each on some route. Nil is the default handler.
func (d *Declaration) ErrorHandlers() []*Declaration {
	if handlers := d.Lineage()[0].Handlers; len(handlers) > 0 {
		return handlers
	}
	return []*Declaration{nil}
}

// CamelValues returns the values that a version of Camel applies on a route with this handler.
func (d *Declaration) CamelValues(version int, handler *Declaration) map[Role]Value {
	values := map[Role]Value{}
	for _, layer := range handler.Lineage() {
		layer.applyTo(values, version)
	}
	delete(values, RetryWhile)
	if version == 4 {
		maps.DeleteFunc(values, func(role Role, _ Value) bool { return slices.Contains(resetByCamel4, role) })
	}
	for _, layer := range d.Lineage() {
		layer.applyTo(values, version)
	}
	return values
}

// applyTo does to values what Camel's setters do to a policy.
func (d *Declaration) applyTo(values map[Role]Value, version int) {
	own := maps.Clone(d.Values)
	maps.DeleteFunc(own, func(_ Role, value Value) bool { return value.OnlyCamel3 && version == 4 })
	if _, counts := own[Count]; counts {
		delete(values, Disabled)
	}
	// A delay raises a cap that is already set, or the default one. A cap that is set later stands.
	earlier := values[Delay]
	delay, setsDelay := own[Delay]
	if _, setsCap := own[MaxDelay]; setsCap || d.OnException && version == 4 {
		delete(values, EarlierDelay)
		if earlier.RaisesCap {
			earlier.RaisesCap = false
			values[Delay] = earlier
		}
	} else if setsDelay {
		delay.RaisesCap = true
		own[Delay] = delay
	}
	if setsDelay && earlier.RaisesCap {
		values[EarlierDelay] = earlier
	}
	maps.Copy(values, own)
}
