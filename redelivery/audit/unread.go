package audit

import (
	"regexp"
	"slices"
	"strings"

	"redeliver/redelivery/audit/model"
)

var (
	xmlComment        = regexp.MustCompile(`<!--(?s:.*?)-->`)
	propertiesComment = regexp.MustCompile(`(?m)^[ \t]*[#!].*`)
)

// mentions finds retry settings by their names alone, so that none depends on a reader to be seen.
func (p *project) mentions(path, text string) (found []model.Mention, err error) {
	at := model.Place{File: path, Line: 1}
	switch formatOf(path) {
	case javaFormat:
		found, err = p.java.Mentions(path, text)
	case xmlFormat:
		found = model.FindMentions(xmlComment.ReplaceAllStringFunc(text, model.LineBreaks), at)
	case propertiesFormat:
		found = model.FindMentions(propertiesComment.ReplaceAllString(text, ""), at)
	default:
		found = model.FindMentions(model.WithoutComments(text), at)
	}
	if !strings.Contains(strings.ToLower(text), "redeliver") {
		found = slices.DeleteFunc(found, func(m model.Mention) bool { return m.Common })
	}
	return found, err
}

// unread returns a problem for each of a file's settings that no policy accounts for.
func (f fileContents) unread(fillsPlaceholder map[model.Place]bool) []Problem {
	lines := map[string][]int{}
	for _, m := range f.mentions {
		name := model.Fold(m.Name)
		lines[name] = append(lines[name], m.Line)
	}
	type setting struct {
		name string
		line int
	}
	read := map[setting]bool{}
	var problems []Problem
	for _, d := range f.declarations {
		for _, layer := range d.Lineage() {
			for _, value := range layer.Read {
				// A value that spans lines is placed at the first of them.
				m, _ := model.MentionIn(value.Name, value.Place)
				name := model.Fold(m.Name)
				if i, _ := slices.BinarySearch(lines[name], value.Line); i < len(lines[name]) {
					read[setting{name, lines[name][i]}] = d.Product != model.UnknownProduct
				}
			}
		}
		for _, value := range d.Replaced {
			problems = append(problems, Problem{value.Place,
				value.Name + " is set again with another value, and only the last was judged"})
		}
	}
	for _, m := range f.mentions {
		if !read[setting{model.Fold(m.Name), m.Line}] && !fillsPlaceholder[m.Place] {
			problems = append(problems, Problem{m.Place,
				m.Name + " looks like a retry setting, in a form that audit does not read; check it by hand"})
		}
	}
	return problems
}
