package java

import "redeliver/redelivery/audit/model"

// routeChain is what one chain of calls says about the error handler that applies to it.
type routeChain struct {
	at      int
	isRoute bool
	// own has the handler that the chain names, if it names one.
	own []*model.Declaration
}

// handlersRefinedBy returns the handlers of the routes that a chain's onException applies to.
func (r *reader) handlersRefinedBy(clause routeChain) []*model.Declaration {
	var handlers []*model.Declaration
	if !clause.isRoute && clause.own == nil {
		// The block around the method that has the clause is its route builder.
		builder := max(r.tokens[r.tokens[clause.at].inside].inside, 0)
		for _, route := range r.routes {
			if route.at > builder && route.at < r.tokens[builder].partner {
				route.at = clause.at
				handlers = append(handlers, r.handlersOf(route)...)
			}
		}
	}
	if handlers == nil {
		return r.handlersOf(clause)
	}
	return handlers
}

func (r *reader) handlersOf(chain routeChain) []*model.Declaration {
	if chain.own != nil {
		return chain.own
	}
	for block := r.tokens[chain.at].inside; block >= 0; block = r.tokens[block].inside {
		if handlers := r.handlers[block]; handlers != nil {
			return handlers
		}
	}
	return []*model.Declaration{nil}
}
