package java

import (
	"strings"

	"redeliver/redelivery/audit/model"
)

// follow applies a chain's calls to the policy it starts from, or to those that the calls start.
func (r *reader) follow(d *model.Declaration, links []link) *model.Declaration {
	var chain routeChain
	for n, step := range links {
		if !step.call && step.name == "redeliveryPolicy" && n > 0 && d == nil && !r.isJava() {
			d = r.reachedBy(joinNames(links[:n+1]), step.at)
		}
		if !step.call {
			continue
		}
		var argument span
		if len(step.arguments) > 0 {
			argument = step.arguments[len(step.arguments)-1]
		}
		switch step.name {
		case "from", "fromF":
			r.ConsumeFrom(r.text(argument))
			chain.at, chain.isRoute = step.at, true
		case "transacted":
			r.Transacted = true
		case "setNonBlockingRedelivery":
			r.NonBlocking = r.text(argument) == "true"
		case "onException":
			d = r.keep(model.NewDeclaration(model.Camel, r.place(step.at)))
			d.OnException, chain.at, r.clauses[d] = true, step.at, &chain
		case "errorHandler":
			handler, block := r.read(argument.start), r.tokens[step.at].inside
			chain.own = []*model.Declaration{handler}
			if n == 0 || n == 1 && !links[0].call {
				r.handlers[block] = append(r.handlers[block], handler)
			}
		case "deadLetterChannel", "defaultErrorHandler",
			"transactionErrorHandler", "springTransactionErrorHandler", "jtaTransactionErrorHandler":
			d = r.keep(model.NewDeclaration(model.Camel, r.place(step.at)))
			d.Transacted = strings.Contains(step.name, "ransaction")
			if step.name == "deadLetterChannel" && len(step.arguments) == 1 && r.isCall(step) {
				d.DeadLetterChannel = true
				d.Set("deadLetterUri", r.text(argument), d.Place)
			}
		case "getRedeliveryPolicy", "getDefaultEntry", "getEntryFor":
			if d == nil || d.Product != model.Camel {
				d = r.reachedBy(joinNames(links[:n+1]), step.at)
			}
			if d != nil && d.Product == model.ClassicPlugin && step.name == "getRedeliveryPolicy" {
				d.Product = model.ClassicClient
			}
		case "getMatch":
			if n > 0 && links[n-1].name == "getAddressSettingsRepository" {
				d = r.keep(model.NewDeclaration(model.Artemis, r.place(step.at)))
				d.Queue = r.text(argument)
			}
		case "setRedeliveryPolicy", "redeliveryPolicy":
			if policy := r.read(argument.start); policy != nil && policy.Product == model.ClassicPlugin {
				policy.Product = model.ClassicClient
			} else if d != nil && policy != nil && policy != d {
				d.UsePolicy(policy)
			} else if d != nil && policy == nil && argument != (span{}) {
				d.Set("redeliveryPolicyRef", "", r.place(step.at))
			}
		case "addMatch", "addAddressSetting", "addAddressesSetting", "put":
			if settings := r.read(argument.start); settings != nil && len(step.arguments) == 2 {
				settings.Queue = r.text(step.arguments[0])
			}
		default:
			if d != nil {
				d = r.call(d, step)
			}
		}
	}
	if chain.isRoute {
		r.routes = append(r.routes, chain)
	}
	return d
}

// isCall tells deadLetterChannel(uri) from the abstract method deadLetterChannel(String uri).
func (r *reader) isCall(step link) bool {
	return r.tokens[step.at-1].kind != identifier || r.is(step.at-1, "return")
}

// impliedFlags has the builder methods of Camel that switch their feature on. Setters do not.
var impliedFlags = map[string]string{
	"backOffMultiplier": "useExponentialBackOff", "collisionAvoidancePercent": "useCollisionAvoidance",
	"collisionAvoidanceFactor": "useCollisionAvoidance",
}

// call applies a setter or a builder method.
func (r *reader) call(d *model.Declaration, step link) *model.Declaration {
	name := strings.TrimPrefix(step.name, "set")
	if name == "Queue" && len(step.arguments) == 1 {
		d.Queue = r.text(step.arguments[0])
	}
	role, isSetting := d.Product.Role(name)
	if !isSetting {
		if len(step.arguments) == 0 && (strings.HasPrefix(name, "get") || name == "copy") {
			return nil
		}
		return d
	}
	text := "true"
	if len(step.arguments) > 0 {
		text = r.text(step.arguments[0])
	}
	if earlier, again := d.Values[role]; again && earlier.Text != text && role < model.UseOriginal {
		// Both values may apply, as in the two arms of an if, so each gets a policy.
		d = r.fork(d, step.at)
	}
	name = strings.ToLower(name[:1]) + name[1:]
	value := model.Value{Place: r.place(step.at), Name: name, Text: text}
	if d.Product == model.Camel {
		applySideEffects(d, step.name, role, &value)
	}
	d.SetRole(role, value)
	return d
}

// applySideEffects does what a method of Camel does besides setting its own value.
func applySideEffects(d *model.Declaration, method string, role model.Role, value *model.Value) {
	if role == model.Count {
		delete(d.Values, model.Disabled)
	}
	if d.PolicyDefinition {
		return
	}
	if _, capped := d.Values[model.MaxDelay]; capped && role == model.Delay && !d.OnException {
		value.RaisesCap = true
	}
	name, implies := impliedFlags[method]
	if flag, _ := d.Product.Role(name); implies && d.Values[flag].Text != "true" {
		onlyCamel3 := !d.OnException && !d.RuntimePolicy
		d.Values[flag] = model.Value{Place: value.Place, Name: name, Text: "true", OnlyCamel3: onlyCamel3}
	}
}
