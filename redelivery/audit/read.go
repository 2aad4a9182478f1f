package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"redeliver/redelivery/audit/model"
)

const (
	maxFileBytes = 16 << 20
	sniffBytes   = 4096
)

// fileReader keeps its buffers from one file to the next, as most files are read only to be passed over.
type fileReader struct {
	raw    bytes.Buffer
	folded []byte
}

// read returns a file's bytes until the next call, and nothing for a binary file of no known format.
func (r *fileReader) read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	r.raw.Reset()
	if _, err := r.raw.ReadFrom(io.LimitReader(decoded, sniffBytes)); err != nil {
		return nil, err
	}
	if bytes.IndexByte(r.raw.Bytes(), 0) >= 0 {
		if formatOf(path) <= ignoredFormat {
			return nil, nil
		}
		return nil, errors.New("holds NUL bytes: save it as UTF-8, or as UTF-16 with a byte-order mark")
	}
	if _, err := r.raw.ReadFrom(io.LimitReader(decoded, maxFileBytes)); err != nil {
		return nil, err
	}
	if r.raw.Len() > maxFileBytes {
		return nil, fmt.Errorf("larger than the limit of %d MiB", maxFileBytes>>20)
	}
	return r.raw.Bytes(), nil
}

func asText(content []byte) string {
	text := strings.ReplaceAll(strings.ToValidUTF8(string(content), "\uFFFD"), "\r\n", "\n")
	return strings.ReplaceAll(text, "\r", "\n")
}

func readText(path string) (string, error) {
	content, err := new(fileReader).read(path)
	return asText(content), err
}

// markers are the folded words without which a file has nothing to report.
var markers = []string{
	"redeliverypolicy", "maximumredeliver", "redeliverydelay", "redeliverymultiplier", "maxdeliveryattempts",
	"deadletterchannel", "useexponentialbackoff", "delaypattern", "retrywhile", "maxredeliver", "maxdeliverycount",
	"redeliverdelay", "redeliverybackoff", "collisionavoidance", "jmslistener",
}

// keptByFold is 1 for the bytes that fold keeps. Adding it spares the loop a branch.
var keptByFold = func() (kept [256]uint8) {
	for b := range kept {
		if model.Fold(string(rune(b))) != "" {
			kept[b] = 1
		}
	}
	return kept
}()

// hasMarker sees every byte of a project, so it folds bytes where fold would decode runes.
func (r *fileReader) hasMarker(content []byte) bool {
	r.folded = slices.Grow(r.folded[:0], len(content))[:len(content)]
	folded, length := r.folded, 0
	for _, b := range content {
		folded[length] = b | 0x20 // lower case, for a letter
		length += int(keptByFold[b])
	}
	folded = folded[:length]
	return slices.ContainsFunc(markers, func(marker string) bool { return bytes.Contains(folded, []byte(marker)) })
}

// fileContents is what the readers understood of a file, and all in it that looks like a retry setting.
type fileContents struct {
	declarations []*model.Declaration
	mentions     []model.Mention
}

func (p *project) contents(reader *fileReader, path string) (found fileContents) {
	content, err := reader.read(path)
	if err == nil && reader.hasMarker(content) {
		text := asText(content)
		found.declarations, err = p.find(path, text)
		if err == nil {
			found.mentions, err = p.mentions(path, text)
		}
	}
	if err != nil {
		p.report(path, err)
	}
	return found
}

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
		return new(model.Consumers).Apply(findInText(text, model.Place{File: path, Line: 1})), nil
	case javaFormat:
		return p.java.Find(path, text)
	default:
		return findInMarkup(path, kind, text, 0)
	}
}
