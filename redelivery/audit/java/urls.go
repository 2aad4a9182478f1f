package java

import (
	"maps"
	"regexp"
	"slices"

	"redeliver/redelivery/audit/model"
)

// urls scans each run of joined strings. Pieces appended in one block make one URL.
func (r *reader) urls() []*model.Declaration {
	scanners := map[int]*model.URLScanner{}
	for i := 1; i < len(r.tokens)-1; i++ {
		token := r.tokens[i]
		if token.kind != stringLiteral || !urlPart.MatchString(token.text) {
			continue
		}
		end := i
		for r.tokens[end].kind != punctuation || r.is(end, "+", ".", "(") {
			end = r.after(end)
			if r.tokens[end].line > r.tokens[end-1].line && !r.is(end, "+") && !r.is(end-1, "+") {
				break
			}
		}
		text := r.text(span{i, end})
		if r.is(i+1, ".") {
			text, end = token.text, i+1
		}
		block := token.inside
		for !r.is(block, "{") {
			block = r.tokens[block].inside
		}
		if scanners[block] == nil {
			scanners[block] = &model.URLScanner{}
		}
		scanners[block].Scan(formatVerb.ReplaceAllString(text, "="+unknown("an argument of format").text), r.place(i))
		i = end - 1
	}
	var found []*model.Declaration
	for _, block := range slices.Sorted(maps.Keys(scanners)) {
		found = append(found, scanners[block].Found...)
	}
	return found
}

var (
	urlPart    = regexp.MustCompile(`jms\.|failover:`)
	formatVerb = regexp.MustCompile(`=%[sdb]`)
)
