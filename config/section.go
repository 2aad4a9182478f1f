package config

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxMergeDepth = 32

type entry struct {
	key string
	value
}

// entries reads a mapping in order, followed by what it merges in with << and does not set itself.
// Keys that fold to the same text are duplicates. An empty value is an empty mapping.
func (v value) entries(fold func(string) string) (entries []entry, ok bool) {
	return v.mergedEntries(fold, nil)
}

func (v value) mergedEntries(fold func(string) string, within []*yaml.Node) ([]entry, bool) {
	switch {
	case !v.present():
		return nil, false
	case isNull(v.node):
		return nil, true
	case !v.is(yaml.MappingNode):
		v.fail("needs `key: value` lines, with a space after each colon")
		return nil, false
	case slices.Contains(within, v.node) || len(within) > maxMergeDepth:
		v.fail(fmt.Sprintf("<< merges a mapping into itself, or more than %d deep", maxMergeDepth))
		return nil, false
	}
	var entries []entry
	var sources []value
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		name := v.child("", pair[0], pair[0].Line)
		switch {
		case !name.is(yaml.ScalarNode):
			name.fail("a key must be plain text")
		case name.node.ShortTag() == "!!merge":
			sources = append(sources, v.child("", pair[1], name.line).items()...)
		default:
			key := fold(name.node.Value)
			if first, repeated := lines[key]; repeated {
				if v.mayBeSplitValue(pair[1]) {
					key = "..."
				}
				name.fail(fmt.Sprintf("duplicate key %q, first set on line %d", key, first))
				continue
			}
			lines[key] = name.line
			entries = append(entries, entry{key, v.child(key, pair[1], name.line)})
		}
	}
	for _, source := range sources {
		merged, _ := source.mergedEntries(fold, append(within, v.node))
		for _, e := range merged {
			if _, set := lines[e.key]; !set {
				lines[e.key] = e.line
				entries = append(entries, e)
			}
		}
	}
	return entries, true
}

// mayBeSplitValue spots a key with no value inside { }.
// It is never shown: it may be the part of a password after a comma.
func (v value) mayBeSplitValue(content *yaml.Node) bool {
	return v.node.Style == yaml.FlowStyle && isNull(content)
}

// section is a mapping with known keys.
type section struct {
	value
	fields   map[string]value
	readable bool
}

func (v value) section(known ...string) section {
	entries, readable := v.entries(strings.ToLower)
	s := section{value: v, fields: map[string]value{}, readable: readable}
	for _, e := range entries {
		at := value{reader: v.reader, path: v.path, line: e.line}
		before, _, runTogether := strings.Cut(e.key, ":")
		switch {
		case slices.Contains(known, e.key):
			s.fields[e.key] = e.value
		case v.path == "" && strings.HasPrefix(e.key, "x-"): // A home for anchors.
		case runTogether && slices.Contains(known, before):
			at.fail(fmt.Sprintf("put a space after %q", before+":"))
		case e.present() && v.mayBeSplitValue(e.node):
			at.fail("a key has no value: inside { }, put a value that holds a comma in quotes")
		default:
			at.fail(fmt.Sprintf("unknown key %.100q: %s", before, suggest(before, known)))
		}
	}
	return s
}

func (s section) get(key string) value {
	if field, ok := s.fields[key]; ok {
		return field
	}
	return value{reader: s.reader, path: s.path, line: s.line}
}

func (s section) has(key string) bool { return s.get(key).present() }

func (s section) require(key, example string) value {
	if s.readable && !s.has(key) {
		s.fail(fmt.Sprintf("%s is required, as in `%s`", key, example))
	}
	return s.get(key)
}

// exclusive reports two keys that are both set.
func (s section) exclusive(key, other string) {
	if s.has(key) && s.has(other) {
		s.get(other).fail("cannot be set beside " + key + ": remove one of them")
	}
}
