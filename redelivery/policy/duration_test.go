package policy

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"500ms": sec / 2, "1.5s": 1500 * time.Millisecond, "1h30m": 90 * minute, " 1H  30M ": 90 * minute,
		"1h\u00a030m": 90 * minute,
		"3d":          72 * hour, "10 minutes": 10 * minute, "1 day 2 hrs": 26 * hour, "5min": 5 * minute, "0s": 0,
	} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"36000000": "no unit", "3_600_000": "no unit", "-1s": "negative", "": "not a duration",
		"1h30": "not a duration",
		"1,5s": "not a duration", "1 month": "not a duration", "10s 1m": "not a duration",
		"99999999999999999999d": "50 years",
	} {
		if _, err := ParseDuration(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

func TestFormats(t *testing.T) {
	for d, want := range map[time.Duration][3]string{
		0:           {"0s", "0 seconds", "0 seconds"},
		sec / 4:     {"250ms", "250 milliseconds", "250 milliseconds"},
		90 * sec:    {"1m30s", "1.5 minutes", "1.5 minutes"},
		hour:        {"1h", "1 hour", "1 hour"},
		10 * hour:   {"10h", "10 hours", "10 hours"},
		24 * hour:   {"24h", "24 hours", "24 hours"},
		100 * hour:  {"4d4h", "4.2 days", "100 hours"},
		sec * 3 / 2: {"1.5s", "1.5 seconds", "1.5 seconds"},
	} {
		if got := [3]string{FormatDuration(d), Words(d), Hours(d)}; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFormatDurationIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := time.Duration(rapid.Int64Range(0, farthest.Milliseconds()).Draw(t, "ms")) * time.Millisecond
		if got, err := ParseDuration(FormatDuration(d)); got != d || err != nil {
			t.Fatalf("%s: %v, %v", FormatDuration(d), got, err)
		}
	})
}
