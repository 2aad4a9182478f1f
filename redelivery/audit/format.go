package audit

import (
	"path/filepath"
	"strings"

	"redeliver/redelivery/audit/model"
)

type format int

const (
	plainFormat format = iota
	ignoredFormat
	javaFormat
	xmlFormat
	yamlFormat
	propertiesFormat
)

func formatOf(path string) format {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".java", ".kt", ".groovy", ".scala":
		return javaFormat
	case ".xml":
		return xmlFormat
	case ".yaml", ".yml":
		return yamlFormat
	case ".properties", ".cfg":
		return propertiesFormat
	case ".md", ".adoc", ".rst", ".html", ".log", ".csv", ".tsv", ".patch", ".diff":
		return ignoredFormat // prose and records configure nothing
	}
	return plainFormat
}

func (p *project) find(path, text string) ([]*model.Declaration, error) {
	switch kind := formatOf(path); kind {
	case plainFormat, ignoredFormat:
		return new(model.Consumers).Apply(model.FindURLs(text, model.Place{File: path, Line: 1})), nil
	case javaFormat:
		return p.java.Find(path, text)
	default:
		return findInMarkup(path, kind, text, 0)
	}
}
