package admin

import (
	"fmt"
	"net/url"
	"strings"

	"redeliver/dlq"
)

// selection is the dead letters that an address names: a group, a search, or with neither, all.
type selection struct {
	Group *dlq.Group
	// By says where Search is looked for: cause, header or id.
	By, Search string
}

func readSelection(query url.Values) selection {
	if query.Has("reason") {
		group := dlq.Group{Queue: query.Get("origin"), Reason: query.Get("reason"), Cause: query.Get("cause")}
		return selection{Group: &group}
	}
	return selection{By: query.Get("by"), Search: strings.TrimSpace(query.Get("search"))}
}

// Under is the address of the selection at a path.
func (s selection) Under(path string) string {
	if g := s.Group; g != nil {
		return path + "?" + url.Values{"origin": {g.Queue}, "reason": {g.Reason}, "cause": {g.Cause}}.Encode()
	}
	return path + "?" + url.Values{"by": {s.By}, "search": {s.Search}}.Encode()
}

// searchFilter picks everything if there is no search.
func (s selection) searchFilter() dlq.Filter {
	switch {
	case s.Search == "":
		return dlq.Filter{}
	case s.By == "id":
		return dlq.Filter{IDs: []string{s.Search}}
	case s.By == "header":
		name, value, hasValue := strings.Cut(s.Search, "=")
		header := dlq.Header{Name: strings.TrimSpace(name), Value: strings.TrimSpace(value), AnyValue: !hasValue}
		return dlq.Filter{Headers: []dlq.Header{header}}
	}
	return dlq.Filter{Cause: s.Search}
}

func (s selection) String() string {
	switch {
	case s.Group != nil && s.Group.Cause == "":
		return s.Group.Reason + ", with no cause recorded"
	case s.Group != nil:
		return s.Group.Reason + ": " + s.Group.Cause
	case s.Search == "":
		return "All dead letters"
	case s.By == "id":
		return "Message " + s.Search
	case s.By == "header":
		return "With the header " + s.Search
	}
	return fmt.Sprintf("With “%s” in the cause", s.Search)
}
