package model

import (
	"regexp"
	"strings"
)

// The names of retry settings, with _ where words may be parted. Other libraries use the common names too.
const (
	distinctNames = `max(?:imum)?_redeliver(?:ies|y)(?:_(?:delay|count|attempts))?|max_delivery_(?:attempts|count)|` +
		`(?:initial_)?redelivery?_delay(?:_multiplier)?|redelivery_multiplier`
	commonNames = `use_exponential_back_off|back_off_multiplier|delay_pattern|retry_while|` +
		`use_collision_avoidance|collision_avoidance_(?:factor|percent)`
)

var (
	settingName = regexp.MustCompile(strings.ReplaceAll(
		`(?i)(?:(`+distinctNames+`)|`+commonNames+`)(?:_(?:in_)?(?:ms|millis|seconds))?\b`, "_", "[-_.]?"))
	// valueFollows matches the ways in which a value comes after its name, and schemaFollows a type in its place.
	valueFollows = regexp.MustCompile(
		`^(?:\\?["'])?(?:\]?\s*[=:(>]|\s+["']?[-\d${]|[,\s]+(?i:(?:property)?value)\b|</[\w:-]*name>)|^["'],`)
	schemaFollows = regexp.MustCompile(`^"?:\s*\{?\s*"?(?:type|description)"?:`)
	// reference matches what stands before a name that sets nothing: an end tag, a placeholder or a variable.
	reference = regexp.MustCompile(`(?:</|\$|[$#]\{|\{\{[ ?]?)(?:\w+:)?[\w.-]*$`)
)

// maxKeyBytes bounds how far before a name its key is looked at.
const maxKeyBytes = 200

// Mention is the name of a retry setting where it is given a value, whether or not a reader understood it.
type Mention struct {
	Place
	Name string
	// Common marks a name that other libraries use too.
	Common bool
}

// MentionIn returns the name of a setting with which a key or a method's name ends.
func MentionIn(key string, at Place) (Mention, bool) {
	match := settingName.FindStringSubmatch(key)
	if match == nil || !strings.HasSuffix(key, match[0]) {
		return Mention{}, false
	}
	return Mention{at, match[0], match[1] == ""}, true
}

// FindMentions returns the mentions in a text of any kind.
func FindMentions(text string, at Place) []Mention {
	var found []Mention
	counted := 0
	for _, match := range settingName.FindAllStringSubmatchIndex(text, -1) {
		start, end := match[0], match[1]
		at.Line += strings.Count(text[counted:start], "\n")
		counted = start
		before, after, common := text[max(start-maxKeyBytes, 0):start], text[end:], match[2] < 0
		// The failover transport has options of the same names, for reconnecting.
		reconnects := common && strings.TrimRight(before, "?&;") != before
		if valueFollows.MatchString(after) && !schemaFollows.MatchString(after) &&
			!reference.MatchString(before) && !reconnects {
			found = append(found, Mention{at, text[start:end], common})
		}
	}
	return found
}
