// Package java finds retry settings in Java, Kotlin, Groovy and Scala source, without compiling it.
package java

import (
	"cmp"
	"slices"
	"strings"

	"redeliver/redelivery/audit/model"
)

// byPosition finds a policy by the position of a token.
type byPosition map[int]*model.Declaration

// packageOf is where a snippet without imports is taken to find a product's classes.
var packageOf = map[model.Product]string{model.Camel: "org.apache.camel.", model.ClassicClient: "org.apache.activemq."}

// reader follows chains of calls, and the variables that carry a policy from one statement to the next.
type reader struct {
	*sourceFile
	model.Consumers
	found []*model.Declaration
	// results holds what each chain read so far stands for, by its start.
	results  byPosition
	returned byPosition
	held     map[*variable]*model.Declaration
	// unnamed holds policies reached through a getter or an undeclared name, and a block's own "this".
	unnamed map[scopedName]*model.Declaration
	// handlers has the calls of errorHandler in each block that are not a route's own.
	handlers map[int][]*model.Declaration
	routes   []routeChain
	clauses  map[*model.Declaration]*routeChain
	// mentions is the product that the file names, for snippets without imports.
	mentions model.Product
	isPlugin bool
}

// Find returns the retry settings in one file. Several may run at once.
func (p *Project) Find(file, text string) ([]*model.Declaration, error) {
	source, err := parse(p, file, text)
	if err != nil {
		return nil, err
	}
	r := &reader{
		sourceFile: source, returned: byPosition{}, results: byPosition{},
		handlers: map[int][]*model.Declaration{}, clauses: map[*model.Declaration]*routeChain{},
		held: map[*variable]*model.Declaration{}, unnamed: map[scopedName]*model.Declaration{},
	}
	for _, token := range r.tokens {
		if token.kind == identifier {
			r.mentions = cmp.Or(r.mentions, model.ProductNamedIn(strings.ToLower(token.text)))
			r.isPlugin = r.isPlugin || token.text == "RedeliveryPlugin"
		}
	}
	r.readBlock(0)
	for d, chain := range r.clauses {
		d.Handlers = r.handlersRefinedBy(*chain)
	}
	return r.Apply(append(r.found, r.urls()...)), nil
}

// readBlock reads every chain in a block, once, and returns the policy that the block returns.
func (r *reader) readBlock(open int) *model.Declaration {
	if d, done := r.returned[open]; done {
		return d
	}
	r.returned[open] = nil
	for i := open + 1; i < r.tokens[open].partner; i++ {
		if r.tokens[i].kind == identifier && !r.is(i-1, "new") && (!r.is(i-1, ".") || r.followsCast(i)) {
			d := r.read(i)
			if r.is(i-1, "return") {
				r.returned[open] = d
			}
		}
	}
	return r.returned[open]
}

// madeBy returns a policy that starts as the one a method of this file returns.
func (r *reader) madeBy(method link) *model.Declaration {
	body, declared := r.methods[method.name]
	if !declared || !r.is(body, "{") || len(method.arguments) > 0 {
		return nil
	}
	made := r.readBlock(body)
	d := r.fork(made, method.at)
	// What a private method returns counts only as its callers finish it.
	if d != nil && r.isPrivate(body) {
		made.Referenced, d.DeadLetterChannel = true, made.DeadLetterChannel
	}
	return d
}

func (r *reader) isPrivate(body int) bool {
	for i := body - 1; !r.is(i, ";", "{", "}"); i-- {
		if r.is(i, "private") {
			return true
		}
	}
	return false
}

// fork starts a policy that goes on from another, which stays as it is.
func (r *reader) fork(d *model.Declaration, i int) *model.Declaration {
	if d == nil {
		return nil
	}
	fork := *d
	fork.Place, fork.Values, fork.Inherits = r.place(i), map[model.Role]model.Value{}, d
	fork.DeadLetterChannel, fork.Referenced, fork.Read, fork.Replaced = false, false, nil, nil
	return r.keep(&fork)
}

// followsCast is true for the name after ((Type) object).
func (r *reader) followsCast(i int) bool {
	if !r.is(i-2, ")") {
		return false
	}
	open := r.tokens[i-2].partner
	return r.tokens[open-1].kind != identifier || r.is(open-1, "return")
}

func (r *reader) place(i int) model.Place { return model.Place{File: r.file, Line: r.tokens[i].line} }

func (r *reader) keep(d *model.Declaration) *model.Declaration {
	if d != nil {
		r.found = append(r.found, d)
	}
	return d
}

func (r *reader) ofClass(class string, i int) *model.Declaration {
	names := r.fullNames(class)
	if len(r.imports) == 0 && len(r.packages) == 1 && len(r.project.classes[class]) == 0 {
		names = append(names, packageOf[r.mentions]+class)
	}
	for _, name := range names {
		if d := model.DeclarationOfClass(name, r.place(i)); d != nil {
			if d.Product == model.ClassicClient && r.isPlugin {
				d.Product = model.ClassicPlugin
			}
			return r.keep(d)
		}
	}
	return nil
}

// read follows the chain that starts at i, once, and returns the policy that it stands for.
func (r *reader) read(i int) *model.Declaration {
	if d, done := r.results[i]; done || r.tokens[i].kind != identifier {
		return d
	}
	r.results[i] = nil
	start := i
	if r.is(i, "new") {
		start++
	}
	links, end := r.chain(start)
	if len(links) == 0 || links[0].call && len(links) == 1 && start == i && r.is(end, "{", "throws") {
		return nil // a method being declared
	}
	if links[0].name == "this" && len(links) > 1 {
		links = links[1:]
	}
	if r.assignsProperty(links, end) {
		last := len(links) - 1
		links[last].name = strings.TrimPrefix(links[last].name, "is")
		links[last].call, links[last].arguments = true, []span{r.expression(end + 1)}
	}
	var d *model.Declaration
	var receiver *variable
	first := slices.IndexFunc(links, func(step link) bool { return step.call })
	switch {
	case first >= 0 && (start > i || !r.isJava() && r.imports[links[0].name] != ""):
		d = r.construct(links[:first+1], end)
		links = links[first+1:]
	case links[0].call:
		d = cmp.Or(r.unnamedAt(i, "this"), r.madeBy(links[0]))
	case len(links) == 1 && r.isAssignment(end):
		if target := r.variable(links[0].at); target != nil {
			r.held[target] = r.read(end + 1)
		}
		return nil
	default:
		receiver = r.variable(links[0].at)
		if len(links) > 1 || r.held[receiver] != nil {
			d = r.holder(receiver, links[0])
		}
	}
	before := d
	d = r.follow(d, links)
	if receiver != nil && before != nil && d != nil && d.Inherits == before {
		r.held[receiver] = d
	}
	r.results[i] = d
	return d
}

// assignsProperty is true for Kotlin's and Groovy's way to call a setter: policy.name = value.
func (r *reader) assignsProperty(links []link, end int) bool {
	return !r.isJava() && r.isAssignment(end) && !links[len(links)-1].call &&
		(len(links) > 1 || r.variable(links[0].at) == nil)
}

func (r *reader) construct(class []link, end int) *model.Declaration {
	last := class[len(class)-1]
	d := r.ofClass(joinNames(class), last.at)
	if d != nil && d.DeadLetterChannel && len(last.arguments) == 1 {
		d.Set("deadLetterUri", r.text(last.arguments[0]), d.Place)
	}
	if d != nil && r.is(end, "{") {
		r.unnamed[scopedName{end, "this"}] = d
	}
	return d
}

func (r *reader) unnamedAt(i int, name string) *model.Declaration {
	for block := r.tokens[i].inside; block >= 0; block = r.tokens[block].inside {
		if d := r.unnamed[scopedName{block, name}]; d != nil {
			return d
		}
	}
	return nil
}

// holder returns the policy in a variable, starting one if only the variable's class is known.
func (r *reader) holder(v *variable, name link) *model.Declaration {
	if v == nil {
		if strings.HasSuffix(model.Fold(name.name), "policy") && name.name[0] >= 'a' {
			return r.reachedBy(name.name, name.at)
		}
		return nil
	}
	if r.held[v] == nil {
		// Someone else made it, and may have set the rest.
		r.held[v] = r.ofClass(v.class, name.at)
		if r.held[v] != nil {
			r.held[v].DeadLetterChannel = false
		}
	}
	return r.held[v]
}

// reachedBy returns the policy behind an expression such as factory.getRedeliveryPolicy().
func (r *reader) reachedBy(expression string, i int) *model.Declaration {
	d := r.unnamedAt(i, expression)
	if d == nil && r.mentions != "" {
		d = r.ofClass("RedeliveryPolicy", i)
		if d == nil && r.imports["RedeliveryPolicy"] == "" {
			d = r.keep(model.NewDeclaration(r.mentions, r.place(i)))
		}
		r.unnamed[scopedName{r.tokens[i].inside, expression}] = d
	}
	return d
}
