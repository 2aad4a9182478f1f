package report

import (
	"slices"
	"strings"
	"testing"
	"time"

	"redeliver/broker"
	"redeliver/dlq"
	"redeliver/redelivery/policy"
)

func TestWording(t *testing.T) {
	now := time.Unix(1000, 0)
	var lines strings.Builder
	PrintLeaves(&lines, "Left", map[string]int{"stale": 2, "expired": 1})
	PrintSentences(&lines, "Note", []string{"a\x1b"})
	for _, c := range [][2]string{
		{Printable("é\t\n\x1b[2J\u202e"), `é\t\n\x1b[2J\u202e`},
		{PrintableLines("a\r\nb"), "a\\r\nb"},
		{lines.String(), "Left\t1 expired\nLeft\t2 stale\nNote: a\\x1b\n"},
		{Estimate(nil, true), "an unknown number of messages"},
		{Estimate(new(1), true), "at least 1 message"},
		{Estimate(new(0), false), "0 messages"},
		{NextDue(nil, now, now), "unknown"},
		{NextDue(new(0), time.Time{}, now), "-"},
		{NextDue(new(1), now.Add(5*time.Second), now), "in 5s"},
		{NextDue(new(1), now.Add(-5*time.Second), now), "5s ago"},
		{NextDue(new(1), now.Add(time.Millisecond), now), "now"},
		{ShellWord("orders.eu"), "orders.eu"},
		{ShellWord("it's $HOME"), `'it'\''s $HOME'`},
		{ShellWord("-y"), "-- '-y'"},
	} {
		if got, want := c[0], c[1]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLimitsAreOnlyThoseThatAreSet(t *testing.T) {
	got := Limits(&policy.Policy{
		MaxAge: 9 * time.Second, Ceiling: 8 * time.Second, StuckAfter: 7 * time.Second, Rate: 2.5,
	})
	want := []string{
		"No retry is later than 9s after the first failure (max_age).",
		"A consumer's RetryAfter replaces a wait, up to 8s (delay_ceiling).",
		"A message unconsumed for 7s is dead-lettered (stuck_after).",
		"Releases are limited to 2.5 a second (rate).",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestARecordShowsWhatItHas(t *testing.T) {
	text := broker.String.String()
	var r dlq.Record
	r.OriginalQueue, r.Priority = "orders", 4
	r.Properties = map[string]dlq.Typed{
		"name": {Type: text, Text: new("x")}, "empty": {Type: text, Text: new("")},
		"count": {Type: "int", Text: new("7")}, "raw": {Type: "bytes", Bytes: []byte{0xab}},
		broker.DeadLetterReason: {Type: text, Text: new("exhausted")},
	}
	want := []Row{
		{"failed in", "orders"}, {"priority", "4"},
		{"count", "7 (int)"}, {"empty", " (" + text + ")"}, {"name", "x"}, {"raw", "0xab (bytes)"},
	}
	if got := slices.Concat(Fields(r), Headers(r)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestALongBodyIsCutAndKeepsItsSize(t *testing.T) {
	content, size := Body(dlq.Typed{Text: new(strings.Repeat("€", 2000))})
	if content != strings.Repeat("€", shownText/3)+"\n..." || size != 6000 {
		t.Errorf("text of %d bytes: %q", size, content)
	}
	content, size = Body(dlq.Typed{Bytes: make([]byte, 1000)})
	if strings.Count(content, "\n") != shownBytes/16 || !strings.HasSuffix(content, "...") || size != 1000 {
		t.Errorf("%d bytes: %q", size, content)
	}
}
