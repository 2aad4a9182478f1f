package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"redeliver/redelivery/audit/model"
)

// link gives a Camel handler the policy it refers to, or else the error handlers that it refines.
func (r *markupReader) link(n *node) {
	d := r.declared[n]
	if d == nil || d.Product != model.Camel || r.declared[n.parent] == d {
		return
	}
	if ref, refers := d.Values[model.PolicyRef]; refers {
		if policy := r.byID[strings.TrimPrefix(ref.Text, "#")]; policy != nil && policy != d {
			d.UsePolicy(policy)
			// An onException that refers to a policy ignores the one written inside it.
			maps.DeleteFunc(d.Values, func(role model.Role, _ model.Value) bool {
				return d.OnException && role < model.RetryWhile
			})
		}
		return
	}
	if !d.OnException {
		return
	}
	scope := n.parent
	for scope.parent != nil && scope.is("") {
		scope = scope.parent
	}
	scope.each(func(route *node) {
		if route.is("from") {
			d.Handlers = append(d.Handlers, r.handlerAt(route))
		}
	})
	if d.Handlers == nil {
		d.Handlers = append(d.Handlers, r.handlerAt(n))
	}
}

// handlerAt returns the nearest error handler around a node.
func (r *markupReader) handlerAt(n *node) (handler *model.Declaration) {
	for scope := n.parent; scope != nil && handler == nil; scope = scope.parent {
		handler = cmp.Or(r.byID[scope.value("errorhandlerref")], r.handlers[scope])
	}
	return handler
}

func (r *markupReader) noteHandler(n *node) {
	d := r.declared[n]
	if d == nil || n.is("onexception") || !n.is(handlerKeys...) {
		return
	}
	// In Spring XML an errorHandler with an id applies only where it is referred to.
	if r.kind == xmlFormat && n.is("errorhandler") && n.value("id") != "" {
		return
	}
	scope := n.parent
	for scope.parent != nil && scope.is("errorhandler", "") {
		scope = scope.parent
	}
	if r.handlers[scope] == nil || d.SetsRetries() {
		r.handlers[scope] = d
	}
}

// inheritAddressSettings fills each Artemis match from the wildcards that cover it, narrowest first.
func inheritAddressSettings(found []*model.Declaration) {
	// Wildcards are filed under their leading literal words, so that a match meets only likely ones.
	byPrefix := map[string][]*model.Declaration{}
	found = slices.DeleteFunc(slices.Clone(found), func(d *model.Declaration) bool {
		return d.Product != model.Artemis || len(d.Values) == 0
	})
	for _, d := range found {
		if i := strings.IndexAny(d.Queue, "#*"); i >= 0 {
			prefix := strings.TrimSuffix(d.Queue[:i], ".")
			byPrefix[prefix] = append(byPrefix[prefix], d)
		}
	}
	for _, d := range found {
		address := strings.Split(d.Queue, ".")
		var wider []*model.Declaration
		for words := range min(len(address), model.MaxInheritance) + 1 {
			for _, wildcard := range byPrefix[strings.Join(address[:words], ".")] {
				if wildcard.Queue != d.Queue && covers(strings.Split(wildcard.Queue, "."), address) {
					wider = append(wider, wildcard)
				}
			}
		}
		slices.SortStableFunc(wider, func(a, b *model.Declaration) int {
			return cmp.Or(strings.Count(a.Queue, "#")-strings.Count(b.Queue, "#"), len(b.Queue)-len(a.Queue))
		})
		last := d
		for _, wildcard := range wider {
			last.Inherits = &model.Declaration{Values: wildcard.Values}
			last = last.Inherits
		}
	}
}

func covers(pattern, address []string) bool {
	for i, word := range pattern {
		if word == "#" {
			suffix := pattern[i+1:]
			return len(address)-i >= len(suffix) && covers(suffix, address[len(address)-len(suffix):])
		}
		if i >= len(address) || word != address[i] && (word != "*" || address[i] == "#") {
			return false
		}
	}
	return len(pattern) == len(address)
}
