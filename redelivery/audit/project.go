package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"redeliver/redelivery/audit/java"
	"redeliver/redelivery/audit/model"
)

var (
	toolFolders   = []string{".git", ".svn", ".hg", ".bzr", "CVS", ".gradle", ".idea", ".camel-jbang", "node_modules"}
	outputFolders = []string{"target", "build", "out"}
	// sourceSet splits a path at its module. Below it, "build" is a package and not output.
	sourceSet = regexp.MustCompile(`^(.*)/src/(main|test)(/|$)`)
)

// project is the files under the audited paths.
type project struct {
	files []string
	// absolute has the audited files, and the property files near them, in slash form.
	absolute map[string]string
	java     *java.Project

	mu       sync.Mutex
	problems map[string]Problem
}

func openProject(paths []string) (*project, error) {
	p := &project{absolute: map[string]string{}, problems: map[string]Problem{}}
	p.java = java.NewProject(readText, p.moduleOf)
	workDir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	add := func(path string) bool {
		absolute := path
		if !filepath.IsAbs(path) {
			absolute = filepath.Join(workDir, path)
		}
		if seen[absolute] {
			return false
		}
		seen[absolute], p.absolute[path] = true, filepath.ToSlash(absolute)
		return true
	}
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, fmt.Errorf("cannot audit %s: %w", root, errors.Unwrap(err))
		}
		if !info.IsDir() && !info.Mode().IsRegular() {
			return nil, fmt.Errorf("cannot audit %s: neither a file nor a folder", root)
		}
		p.walk(filepath.Clean(root), info.IsDir(), func(path string) {
			if !add(path) {
				return
			}
			p.files = append(p.files, path)
			if formatOf(path) == javaFormat {
				p.java.Add(path)
			}
		})
	}
	for _, path := range neighbours(paths) {
		add(path)
	}
	return p, nil
}

func (p *project) walk(path string, isFolder bool, visit func(string)) {
	if !isFolder {
		visit(path)
		return
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		p.report(path, err)
	}
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		switch {
		case entry.IsDir():
			if !skipsFolder(child) {
				p.walk(child, true, visit)
			}
		case formatOf(child) == ignoredFormat:
		case entry.Type().IsRegular():
			visit(child)
		default:
			// Links to folders are left alone, as they can loop.
			info, err := os.Stat(child)
			if err == nil && info.Mode().IsRegular() || err != nil && formatOf(child) != plainFormat {
				visit(child)
			}
		}
	}
}

func skipsFolder(path string) bool {
	name := filepath.Base(path)
	if !slices.Contains(outputFolders, name) {
		return slices.Contains(toolFolders, name)
	}
	absolute, _ := filepath.Abs(path)
	return !sourceSet.MatchString(filepath.ToSlash(absolute))
}

// neighbours lists files outside the audited paths that may fill their placeholders.
func neighbours(paths []string) []string {
	folders := map[string]bool{}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			path = filepath.Dir(path)
			folders[path] = true
		}
		absolute, _ := filepath.Abs(path)
		if match := sourceSet.FindStringSubmatch(filepath.ToSlash(absolute)); match != nil {
			toResources, _ := filepath.Rel(absolute, filepath.Join(match[1], "src", "main", "resources"))
			folders[filepath.Join(path, toResources)] = true
		}
	}
	var files []string
	for folder := range folders {
		entries, _ := os.ReadDir(folder) // a placeholder left unfilled is reported as unknown
		for _, entry := range entries {
			if entry.Type().IsRegular() {
				files = append(files, filepath.Join(folder, entry.Name()))
			}
		}
	}
	slices.Sort(files)
	return files
}

// moduleOf returns the folder that holds a file's src/main or src/test, or else the file's own.
func (p *project) moduleOf(file string) string {
	if match := sourceSet.FindStringSubmatch(p.absolute[file]); match != nil {
		return match[1]
	}
	return path.Dir(p.absolute[file])
}

func (p *project) inTest(file string) bool {
	match := sourceSet.FindStringSubmatch(p.absolute[file])
	return match != nil && match[2] == "test"
}

func (p *project) report(path string, err error) {
	problem := Problem{model.Place{File: path}, err.Error()}
	if syntax, ok := errors.AsType[model.SyntaxError](err); ok {
		problem.Line = syntax.Line
	} else if failure, ok := errors.AsType[*fs.PathError](err); ok {
		problem.Message = failure.Err.Error()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.problems[path] = problem
}
