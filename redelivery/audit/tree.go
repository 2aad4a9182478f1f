package audit

import (
	"regexp"
	"slices"
	"strings"

	"redeliver/redelivery/audit/model"
)

// node is the shape that XML, YAML and properties share. Attributes and bean properties are children.
type node struct {
	name     string
	key      string // the folded name
	text     string
	line     int
	depth    int
	parent   *node
	children []*node
	byKey    map[string]*node
}

func (n *node) add(name string, line int) *node {
	child := &node{name: name, key: model.Fold(name), line: line, depth: n.depth + 1, parent: n}
	n.children = append(n.children, child)
	if n.byKey == nil {
		n.byKey = map[string]*node{}
	}
	n.byKey[child.key] = child
	return child
}

var keySegment = regexp.MustCompile(`"[^"]*"|[^.\[\]]+`)

// addPath finds or adds the nodes of a dotted key.
func (n *node) addPath(key string, line int) *node {
	for _, segment := range keySegment.FindAllString(key, model.MaxNesting) {
		segment = strings.Trim(segment, `"`)
		if child := n.byKey[model.Fold(segment)]; child != nil {
			n = child
		} else {
			n = n.add(segment, line)
		}
	}
	n.line = line
	return n
}

// value is the text of the first of these children that has any.
func (n *node) value(keys ...string) string {
	for _, key := range keys {
		if child := n.byKey[key]; child != nil && child.text != "" {
			return child.text
		}
	}
	return ""
}

func (n *node) is(keys ...string) bool { return n != nil && slices.Contains(keys, n.key) }

func (n *node) within(keys ...string) bool {
	return n != nil && (n.is(keys...) || n.parent.within(keys...))
}

// path is the folded key that leads to n.
func (n *node) path() string {
	var keys []string
	for ; n != nil; n = n.parent {
		keys = append(keys, n.key)
	}
	slices.Reverse(keys)
	return strings.Join(keys, "")
}

func (n *node) each(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.each(visit)
	}
}

// parseTree returns one root for each document in the text.
func parseTree(kind format, text string) ([]*node, error) {
	switch kind {
	case xmlFormat:
		return parseXML(text)
	case yamlFormat:
		return parseYAML(text)
	}
	return parseProperties(text), nil
}
