package java

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"redeliver/redelivery/audit/model"
)

// Project is the source files that may use each other's constants.
type Project struct {
	read     func(file string) (string, error)
	moduleOf func(file string) string
	classes  map[string][]*classFile
}

// NewProject returns a project with no files. moduleOf names the module that a file belongs to.
func NewProject(read func(file string) (string, error), moduleOf func(file string) string) *Project {
	return &Project{read, moduleOf, map[string][]*classFile{}}
}

// classFile is a file that is parsed only if another one uses its constants.
type classFile struct {
	file   string
	source func() *sourceFile
}

// Add makes a file's constants known to the others. Add all files before the first Find.
func (p *Project) Add(file string) {
	name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	p.classes[name] = append(p.classes[name], &classFile{file, sync.OnceValue(func() *sourceFile {
		// On failure its constants are reported as unknown.
		text, _ := p.read(file)
		source, _ := parse(p, file, text)
		return source
	})})
}

// class finds the source of a class that this file can name, preferring its own module.
func (s *sourceFile) class(name string) *sourceFile {
	var visible []*sourceFile
	module := s.project.moduleOf(s.file)
	for _, class := range s.project.classes[name] {
		source := class.source()
		if source == nil || !slices.Contains(s.fullNames(name), source.packages[0]+"."+name) {
			continue
		}
		if s.project.moduleOf(class.file) == module {
			return source
		}
		visible = append(visible, source)
	}
	if len(visible) == 1 {
		return visible[0]
	}
	return nil
}

// fullNames lists what a class name can stand for here.
func (s *sourceFile) fullNames(name string) []string {
	if strings.Contains(name, ".") {
		return []string{name}
	}
	if full, imported := s.imports[name]; imported {
		return []string{full}
	}
	var names []string
	for _, pkg := range s.packages {
		names = append(names, pkg+"."+name)
	}
	return names
}

// member finds the variable behind name, Class.NAME or object.getName(), here or in another file.
func (s *sourceFile) member(links []link) (*sourceFile, *variable) {
	last := links[len(links)-1]
	name, source := last.name, s
	if last.call {
		name = strings.TrimPrefix(strings.TrimPrefix(name, "get"), "is")
		if name == "" {
			return nil, nil
		}
		name = strings.ToLower(name[:1]) + name[1:]
	}
	if len(links) == 2 {
		class := links[0].name
		if object := s.variable(links[0].at); object != nil {
			class = object.class
		}
		source = s.class(class)
	} else if v := s.variable(last.at); v != nil && !last.call {
		return s, v
	} else if path := strings.Split(s.imports[name], "."); len(path) > 1 {
		// A static import names the class but does not import it.
		class := path[len(path)-2]
		imports := map[string]string{class: strings.Join(path[:len(path)-1], ".")}
		importer := sourceFile{project: s.project, file: s.file, imports: imports}
		source = importer.class(class)
	} else if !last.call {
		source = s.class(s.extends)
	}
	for range model.MaxInheritance {
		if source == nil {
			break
		}
		if v := source.members[name]; v != nil {
			return source, v
		}
		source = source.class(source.extends)
	}
	return nil, nil
}
