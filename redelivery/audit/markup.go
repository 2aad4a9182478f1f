package audit

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"redeliver/redelivery/audit/model"
)

// markupReader finds the declarations in one document of XML, YAML or properties.
type markupReader struct {
	file string
	kind format
	// offset is the line of the outer file above an embedded one.
	offset int
	// mentions is the product that the document as a whole names, if any.
	mentions model.Product
	model.Consumers
	found    []*model.Declaration
	declared map[*node]*model.Declaration
	byID     map[string]*model.Declaration
	// handlers holds the error handler written directly in a route or document.
	handlers map[*node]*model.Declaration
	embedded []*model.Declaration
	err      error
}

func findInMarkup(file string, kind format, text string, offset int) ([]*model.Declaration, error) {
	roots, err := parseTree(kind, text)
	if syntax, ok := errors.AsType[model.SyntaxError](err); ok {
		err = model.SyntaxError{Line: syntax.Line + offset, Message: syntax.Message}
	}
	var found []*model.Declaration
	for _, root := range roots {
		r := markupReader{
			file: file, kind: kind, offset: offset, mentions: model.ProductNamedIn(model.Fold(filepath.Base(file))),
			declared: map[*node]*model.Declaration{}, byID: map[string]*model.Declaration{},
			handlers: map[*node]*model.Declaration{},
		}
		root.each(r.note)
		root.each(r.declare)
		root.each(r.noteHandler)
		root.each(r.link)
		inheritAddressSettings(r.found)
		found = append(append(found, r.Apply(r.found)...), r.embedded...)
		err = cmp.Or(err, r.err)
	}
	return found, err
}

func (r *markupReader) place(n *node) model.Place {
	return model.Place{File: r.file, Line: n.line + r.offset}
}

// note takes what a node says about consumers, and any broker URL or embedded file in it.
func (r *markupReader) note(n *node) {
	switch {
	case n.is("from"):
		r.ConsumeFrom(cmp.Or(n.value("uri"), n.text))
	case n.is("transacted"):
		r.Transacted = r.Transacted || !strings.EqualFold(n.text, "false")
	case n.is("nonblockingredelivery"):
		r.NonBlocking = strings.EqualFold(n.text, "true")
	case n.is("xmlns", "apiversion", "initial"):
		r.mentions = cmp.Or(model.ProductNamedIn(model.Fold(n.text)), r.mentions)
	}
	kind := formatOf("." + n.name)
	repeatsParent := r.kind == xmlFormat && n.is("value") && n.parent.text == n.text
	if r.kind == yamlFormat && kind >= xmlFormat && strings.Contains(n.text, "\n") {
		// A file inside a Kubernetes ConfigMap.
		if new(fileReader).hasMarker([]byte(n.text)) {
			found, err := findInMarkup(r.file, kind, n.text, r.place(n).Line-1)
			r.embedded, r.err = append(r.embedded, found...), cmp.Or(r.err, err)
		}
	} else if n.is("brokerproperties") {
		r.noteBrokerProperties(n)
	} else if n.text != "" && !repeatsParent && !n.is("description") {
		r.found = append(r.found, findInText(n.text, r.place(n))...)
	}
}

// noteBrokerProperties turns the Artemis operator's list of key=value lines into nodes.
func (r *markupReader) noteBrokerProperties(list *node) {
	for _, item := range list.children {
		if key, value, found := strings.Cut(item.text, "="); found {
			list.addPath(strings.TrimSpace(key), item.line).text = value
		}
	}
}

func (r *markupReader) declare(n *node) {
	if len(n.children) == 0 {
		return
	}
	d := r.classify(n)
	if d == nil {
		return
	}
	if n.parent == nil {
		d.Line = r.place(n.children[0]).Line
	}
	r.declared[n] = d
	r.found = append(r.found, d)
	r.take(d, n)
	if d.Product == model.Camel {
		r.byID[cmp.Or(n.value("id", "name"), n.name)] = d
	}
}

// take copies a node's settings, and those of the policy written inside it.
func (r *markupReader) take(d *model.Declaration, n *node) {
	for _, child := range n.children {
		switch {
		case child.is("properties", "parameters"), child.is("log", "sink") && n.parent.is("spec"),
			child.is("redeliverypolicy") && d.Product == model.Camel:
			if ref := child.value("ref"); ref != "" {
				d.Set("redeliveryPolicyRef", ref, r.place(child))
			}
			r.declared[child] = d
			r.take(d, child)
			if bean := child.byKey["bean"]; bean != nil {
				r.declared[bean] = d
				r.take(d, bean)
			}
		case child.text != "" || child.is("retrywhile"):
			d.Set(child.name, child.text, r.place(child))
		case len(child.children) == 0:
			if role, _ := d.Product.Role(child.name); role <= model.JitterPercent {
				d.Set(child.name, "", r.place(child))
			}
		case child.value("ref") != "":
			d.Set(child.name, model.Opaque("a reference to a bean"), r.place(child))
		}
	}
}
