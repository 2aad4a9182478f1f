package audit

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"redeliver/redelivery/audit/model"
)

var (
	// Maven replaces @name@ before Spring reads the file.
	mavenToken = regexp.MustCompile(`(?m)((?::|^ *-) +)(@[\w.-]+@[^\s"\\]*)( *| +#.*)$`)
	// yamlFault leaves out the name of an unknown anchor, which may be a password that starts with *.
	yamlFault = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?(unknown anchor|.*)`)
)

func parseYAML(text string) ([]*node, error) {
	var roots []*node
	known := anchors{}
	for decoder := yaml.NewDecoder(strings.NewReader(mavenToken.ReplaceAllString(text, `$1"$2"$3`))); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			fault := yamlFault.FindStringSubmatch(err.Error())
			line, _ := strconv.Atoi(fault[1])
			return nil, model.SyntaxError{Line: line, Message: "not valid YAML: " + fault[2]}
		}
		root := &node{}
		if err := known.fill(root, document.Content[0]); err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
}

// anchors holds the node that each anchored value became.
type anchors map[*yaml.Node]*node

func (a anchors) fill(n *node, value *yaml.Node) (err error) {
	if n.depth > model.MaxNesting {
		return model.TooDeep(value.Line)
	}
	switch value.Kind {
	case yaml.MappingNode:
		for i := 0; i < len(value.Content) && err == nil; i += 2 {
			if key := value.Content[i]; key.ShortTag() == "!!merge" {
				a.merge(n, value.Content[i+1])
			} else if key.Kind == yaml.MappingNode {
				err = model.SyntaxError{Line: key.Line, Message: "not valid YAML: a {{ template }} outside quotes"}
			} else {
				err = a.fill(n.addPath(key.Value, key.Line), value.Content[i+1])
			}
		}
	case yaml.SequenceNode:
		for i := 0; i < len(value.Content) && err == nil; i++ {
			err = a.fill(n.add("", value.Content[i].Line), value.Content[i])
		}
	case yaml.AliasNode:
		a.merge(n, value)
	default:
		if value.ShortTag() != "!!null" {
			n.text = value.Value
		}
		if value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
			n.line = value.Line + 1
		}
	}
	if value.Anchor != "" {
		a[value] = n
	}
	return err
}

// merge copies only retry settings from an anchor, so that aliases cannot multiply a file's size.
func (a anchors) merge(n *node, value *yaml.Node) {
	if value.Kind == yaml.SequenceNode {
		for _, item := range value.Content {
			a.merge(n, item)
		}
	} else if source := a[value.Alias]; source != nil {
		copySettings(n, source)
		if policy := source.byKey["redeliverypolicy"]; policy != nil {
			copySettings(n.addPath(policy.name, policy.line), policy)
		}
	}
}

func copySettings(to, from *node) {
	to.text = from.text
	for _, names := range []map[string]model.Role{model.CamelNames, model.ClassicNames, model.ArtemisNames} {
		for key := range names {
			if child := from.byKey[key]; child != nil && to.byKey[key] == nil {
				to.add(child.name, child.line).text = child.text
			}
		}
	}
}
