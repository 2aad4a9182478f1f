package policy

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// ErrNoUnit is wrapped by ParseDuration's error for a bare number.
var ErrNoUnit = errors.New("has no unit")

type unit struct {
	size         time.Duration
	symbol, word string
	short        string
}

var units = []unit{
	{day, "d", "day", "day"},
	{time.Hour, "h", "hour", "hr"},
	{time.Minute, "m", "minute", "min"},
	{time.Second, "s", "second", "sec"},
	{time.Millisecond, "ms", "millisecond", "milli"},
}

var (
	bareNumber   = regexp.MustCompile(`^[-+]?\d[\d_,. ]*(e\+?\d+)?$`)
	durationPart = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+) ?([a-z]+) ?`)
)

// ParseDuration reads "500ms", "1.5h", "1h 30m", "3d" or "10 minutes", in any letter case.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.Join(strings.Fields(text), " "))
	if bareNumber.MatchString(rest) {
		return 0, fmt.Errorf("%q %w: add ms, s, m, h or d", text, ErrNoUnit)
	}
	if strings.HasPrefix(rest, "-") {
		return 0, fmt.Errorf("%q is negative", text)
	}
	var total float64
	for previous := time.Duration(math.MaxInt64); ; {
		part := durationPart.FindStringSubmatch(rest)
		// Units must shrink: "1m 1m" is more likely a list that lost its comma than two minutes.
		if part == nil || unitSize(part[2]) == 0 || unitSize(part[2]) >= previous {
			return 0, fmt.Errorf("%q is not a duration such as 500ms, 1.5s, 1h 30m or 3d", text)
		}
		previous = unitSize(part[2])
		number, _ := strconv.ParseFloat(part[1], 64) // Too many digits give +Inf, refused below.
		total += number * float64(previous/time.Millisecond)
		rest = rest[len(part[0]):]
		if rest == "" {
			break
		}
	}
	if total > float64(farthest/time.Millisecond) {
		return 0, fmt.Errorf("%q is longer than 50 years", text)
	}
	return time.Duration(math.Round(total)) * time.Millisecond, nil
}

func unitSize(name string) time.Duration {
	singular := strings.TrimSuffix(name, "s")
	for _, u := range units {
		if name == u.symbol || singular == u.word || singular == u.short {
			return u.size
		}
	}
	return 0
}

// FormatDuration writes a duration to the millisecond as ParseDuration reads it: "1.5s", "1h30m", "3d".
func FormatDuration(d time.Duration) string {
	if d < 0 {
		return "-" + FormatDuration(-max(d, -math.MaxInt64))
	}
	d = d.Round(time.Millisecond)
	if d > 0 && d < time.Second {
		return fmt.Sprintf("%dms", d.Milliseconds())
	}
	var text string
	for _, u := range units[:3] {
		if u.suits(d) {
			text += fmt.Sprintf("%d%s", d/u.size, u.symbol)
			d %= u.size
		}
	}
	if d > 0 || text == "" {
		text += strconv.FormatFloat(float64(d.Milliseconds())/1000, 'f', -1, 64) + "s"
	}
	return text
}

// Roughly is FormatDuration without the units that are too small to matter.
func Roughly(d time.Duration) string {
	switch {
	case d >= time.Hour:
		d = d.Round(time.Minute)
	case d >= time.Minute:
		d = d.Round(time.Second)
	case d >= time.Second:
		d = d.Round(100 * time.Millisecond)
	}
	return FormatDuration(d)
}

// Words writes a duration for a sentence, to one decimal place: "10 hours", "1.5 minutes", "3 days".
func Words(d time.Duration) string {
	for _, u := range units {
		if u.suits(d) {
			return u.count(d)
		}
	}
	return "0 seconds"
}

// Hours is Words, but never in days.
func Hours(d time.Duration) string {
	if d < time.Hour {
		return Words(d)
	}
	return units[1].count(d)
}

// suits leaves anything under two days to be told in hours.
func (u unit) suits(d time.Duration) bool { return d >= u.size && (u.size != day || d >= 2*day) }

func (u unit) count(d time.Duration) string {
	// A second decimal is shown only where it makes the figure exact, as in 1.75 hours.
	precision := 10.0
	if d%(u.size/4) == 0 {
		precision = 100
	}
	number := math.Round(float64(d)/float64(u.size)*precision) / precision
	if number == 1 {
		return "1 " + u.word
	}
	return strconv.FormatFloat(number, 'f', -1, 64) + " " + u.word + "s"
}
