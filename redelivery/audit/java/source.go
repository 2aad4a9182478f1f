package java

import (
	"path/filepath"
	"strings"
)

// sourceFile is a file's tokens and names. It does not change once built.
type sourceFile struct {
	tokens
	project *Project
	file    string
	// imports maps a simple name to its full one. packages are the file's own and those imported with *.
	imports   map[string]string
	packages  []string
	variables map[scopedName]*variable
	// members are the variables by name alone, for use from other classes.
	members map[string]*variable
	// methods holds the body of each method that takes no arguments.
	methods map[string]int
	extends string
	// bound is the position of the class's @ConfigurationProperties, or 0.
	bound int
}

type scopedName struct {
	block int
	name  string
}

type variable struct {
	name, class string
	at          int
	assignments []span
	// annotation is the position of the name of the annotation that injects it, or 0.
	annotation int
	constant   bool
}

func parse(p *Project, file, text string) (*sourceFile, error) {
	tokens, err := tokenize(text)
	if err != nil {
		return nil, err
	}
	s := &sourceFile{
		tokens: tokens, project: p, file: file, packages: []string{""},
		imports: map[string]string{}, variables: map[scopedName]*variable{}, members: map[string]*variable{},
		methods: map[string]int{},
	}
	annotation, constant := 0, false
	for i, token := range tokens {
		switch {
		case s.is(i, ";", "{", "}") && !s.is(token.inside, "("):
			annotation, constant = 0, false
		case token.kind != identifier:
		case s.is(i, "import", "package"):
			s.noteImport(i)
		case s.is(i, "extends") && token.inside == 0:
			s.extends = tokens[i+1].text
		case s.is(i+1, "(") && s.is(i+2, ")") && s.is(i+3, "{", "throws") && !s.is(i-1, "new"):
			s.methods[token.text] = s.bodyAfter(i + 1)
		case s.is(i, "final", "const", "val"):
			constant = true
		case s.is(i-1, "@") && s.is(i+1, "(") && s.is(i, "ConfigurationProperties"):
			s.bound = i
		case s.is(i-1, "@") && s.is(i+1, "(") && s.is(i, "Value", "ConfigProperty", "PropertyInject"):
			annotation = i
		case s.declares(i):
			s.declare(&variable{name: token.text, at: i, annotation: annotation, constant: constant})
			annotation, constant = 0, false
		}
	}
	for i, token := range tokens {
		if token.kind == identifier && (!s.is(i-1, ".") || s.is(i-2, "this")) {
			s.noteAssignment(i)
		}
	}
	return s, nil
}

func (s *sourceFile) noteImport(keyword int) {
	start := keyword + 1
	if s.is(start, "static") {
		start++
	}
	switch links, end := s.chain(start); {
	case len(links) == 0:
	case s.is(keyword, "package"):
		s.packages[0] = joinNames(links)
	case s.is(end, "*"):
		s.packages = append(s.packages, joinNames(links))
	default:
		s.imports[links[len(links)-1].name] = joinNames(links)
	}
}

func (s *sourceFile) isJava() bool { return strings.EqualFold(filepath.Ext(s.file), ".java") }

func (s *sourceFile) declares(i int) bool {
	afterKeyword := s.is(i-1, "return", "new", "else", "case", "throw", "instanceof", "import", "package")
	afterType := s.tokens[i-1].kind == identifier && !afterKeyword || s.is(i-1, "]") ||
		s.is(i-1, ">") && !s.is(i-2, "-")
	// Without semicolons, the word before may end the last statement.
	sameStatement := s.isJava() || s.tokens[i-1].line == s.tokens[i].line
	return afterType && s.is(i+1, "=", ";", ",", ")", ":") && sameStatement
}

func (s *sourceFile) declare(v *variable) {
	start := v.at - 1
	for s.is(start-1, ".") && s.tokens[start-2].kind == identifier {
		start -= 2
	}
	links, _ := s.chain(start)
	v.class = joinNames(links)
	block := s.tokens[v.at].inside
	if s.is(block, "(") {
		// A parameter belongs to the body that follows.
		if body := s.bodyAfter(block); s.is(body, "{") {
			block = body
		}
		v.assignments = []span{{}} // by the caller
	} else if s.members[v.name] == nil || block < s.tokens[s.members[v.name].at].inside {
		s.members[v.name] = v
	}
	s.variables[scopedName{block, v.name}] = v
}

// bodyAfter steps over a list of parameters and any throws clause or arrow.
func (s *sourceFile) bodyAfter(parameters int) int {
	body := s.after(parameters)
	for s.tokens[body].kind == identifier || s.is(body, ",", ".", "-", ">") {
		body++
	}
	return body
}

func (s *sourceFile) noteAssignment(i int) {
	plain := s.isAssignment(i + 1)
	changed := s.is(i+1, "+", "-", "*", "/") && s.is(i+2, "=") || s.is(i+1, "+", "-") && s.is(i+2, s.tokens[i+1].text)
	if !plain && !changed || s.is(s.tokens[i].inside-2, "@") && s.is(s.tokens[i].inside, "(") {
		return
	}
	if v := s.variable(i); v != nil && plain {
		v.assignments = append(v.assignments, s.expression(i+2))
	} else if v != nil {
		v.assignments = append(v.assignments, span{})
	}
}

// variable finds what the name at i refers to.
func (s *sourceFile) variable(i int) *variable {
	name := s.tokens[i].text
	if s.is(i-1, ".") {
		return s.members[name]
	}
	for block := s.tokens[i].inside; block >= 0; block = s.tokens[block].inside {
		if v := s.variables[scopedName{block, name}]; v != nil {
			return v
		}
	}
	return nil
}
