package audit

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"redeliver/redelivery/audit/model"
)

// property is a value that can fill a placeholder. Properties of one profile apply together.
type property struct {
	model.Place
	text    string
	profile string
	inTest  bool
}

// propertyIndex parses a property file only if it has the words of a key that a placeholder asks for.
type propertyIndex struct {
	project *project
	// below lists the property files under each folder.
	below   map[string][]*propertyFile
	answers map[question][]property
	used    map[model.Place]bool
}

type question struct{ folder, key string }

type propertyFile struct {
	path   string
	folded func() string
	values func() (map[string][]property, error)
}

func newPropertyIndex(p *project) *propertyIndex {
	index := &propertyIndex{p, map[string][]*propertyFile{}, map[question][]property{}, map[model.Place]bool{}}
	var names []string
	for name := range p.absolute {
		if formatOf(name) >= yamlFormat || path.Ext(name) == ".env" {
			names = append(names, name)
		}
	}
	// The shortest name first, so that application.yml stands before application-prod.yml.
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(len(path.Base(a))-len(path.Base(b)), strings.Compare(a, b))
	})
	for _, name := range names {
		file := &propertyFile{
			path: name,
			folded: sync.OnceValue(func() string {
				text, _ := readText(name) // an audited file's failure is already reported
				return model.Fold(text)
			}),
			values: sync.OnceValues(func() (map[string][]property, error) { return p.properties(name) }),
		}
		for _, folder := range foldersUpFrom(path.Dir(p.absolute[name])) {
			index.below[folder] = append(index.below[folder], file)
		}
	}
	return index
}

func foldersUpFrom(folder string) []string {
	folders := []string{folder}
	for parent := path.Dir(folder); parent != folder; folder, parent = parent, path.Dir(parent) {
		folders = append(folders, parent)
	}
	return folders
}

func (p *project) properties(name string) (map[string][]property, error) {
	text, err := readText(name)
	if err != nil {
		return nil, err
	}
	roots, err := parseTree(formatOf(name), text)
	values := map[string][]property{}
	inTest := p.inTest(name)
	for document, root := range roots {
		root.each(func(n *node) {
			if n.text == "" {
				return
			}
			key, profile, top := n.path(), fmt.Sprint(name, "#", document), n
			for top.depth > 1 {
				top = top.parent
			}
			if strings.HasPrefix(top.key, "%") { // a Quarkus profile
				key, profile = key[len(top.key):], profile+top.key
			}
			values[key] = append(values[key], property{model.Place{File: name, Line: n.line}, n.text, profile, inTest})
		})
	}
	return values, err
}

// inFolder returns a key's values under a folder.
// In the asker's own module, a broken file that may hold one is reported.
func (x *propertyIndex) inFolder(q question, ownModule bool) []property {
	found, asked := x.answers[q]
	if asked {
		return found
	}
	words := strings.FieldsFunc(strings.ToLower(q.key), func(r rune) bool { return model.Fold(string(r)) == "" })
	for _, file := range x.below[q.folder] {
		if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(file.folded(), word) }) {
			continue
		}
		values, err := file.values()
		if err != nil && ownModule {
			x.project.report(file.path, err)
		}
		found = append(found, values[model.Fold(q.key)]...)
	}
	x.answers[q] = found
	return found
}

// nearest returns a key's values in the file's module, or else in the closest folder of its repository that has any.
func (x *propertyIndex) nearest(key, file string) []property {
	module, inTest := x.project.moduleOf(file), x.project.inTest(file)
	for _, folder := range foldersUpFrom(module) {
		values := slices.Clone(x.inFolder(question{folder, key}, folder == module))
		for _, value := range values {
			x.used[value.Place] = true
		}
		values = slices.DeleteFunc(values, func(p property) bool { return p.inTest && !inTest })
		if len(values) > 0 {
			return values
		}
		if _, err := os.Lstat(path.Join(folder, ".git")); err == nil {
			break
		}
	}
	return nil
}
