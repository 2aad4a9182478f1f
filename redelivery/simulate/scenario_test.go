package simulate

import (
	"bytes"
	"encoding/xml"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"redeliver/redelivery/policy"
)

func preset(name string) Candidate {
	p, _ := policy.Preset(name, 0)
	p.Ceiling = policy.MaxCeiling
	return Candidate{name, &p}
}

func TestGreylist(t *testing.T) {
	twoServers := Greylist{Messages: 1, Wait: 5 * time.Minute, Window: 4 * time.Hour, Servers: 2}
	shortWindow := Greylist{Messages: 1, Wait: 5 * time.Minute, Window: 10 * time.Minute, Servers: 1}
	for _, c := range []struct {
		scenario     Greylist
		preset, want string
	}{{twoServers, "mercury", "30m"}, {twoServers, "exchange", "9m"}, {shortWindow, "mercury", "never"}, {shortWindow,
		"exchange", "9m"}} {
		if got := Wait(run(t, c.scenario, 1, preset(c.preset))[0].LastMS); got != c.want {
			t.Errorf("%s in %+v: %s, want %s", c.preset, c.scenario, got, c.want)
		}
	}
}

func TestHerd(t *testing.T) {
	c := defaultPolicy()
	c.Policy.InitialDelay, c.Policy.Multiplier = 20*time.Second, 1
	r := run(t, Herd{Messages: 1000, Capacity: 100}, 1, c)
	jittered, together := r[0], r[1]
	// In step, each of ten rounds delivers 100.
	if together.PeakPerSecond != 1000 || together.FailedDeliveries != 5500 || Wait(together.LastMS) != "3m20s" {
		t.Errorf("without jitter: %+v", together)
	}
	if together.Burst != 1000 || jittered.Burst > 30 || jittered.PeakPerSecond > 150 ||
		jittered.FailedDeliveries > 1150 || jittered.Delivered != 1000 {
		t.Errorf("with jitter: %+v", jittered)
	}
}

func TestRateLimitsRetries(t *testing.T) {
	c := defaultPolicy()
	c.Policy.Rate = 50
	for _, r := range run(t, Outage{Messages: 1000, Length: time.Minute}, 1, c) {
		if r.PeakPerSecond != 50 || r.Delivered != 1000 {
			t.Errorf("%+v", r)
		}
	}
}

func TestSeedDecidesTheResult(t *testing.T) {
	with := func(seed uint64) []Result { return run(t, Herd{Messages: 300, Capacity: 10}, seed, defaultPolicy()) }
	if first, again, other := with(1), with(1), with(2); !reflect.DeepEqual(first, again) ||
		reflect.DeepEqual(first, other) {
		t.Error("want the same result from one seed, and another from another")
	}
}

func TestCharts(t *testing.T) {
	const name = `a<b>&"c"`
	report := Report{Scenario: "s", StepMS: 2000,
		Results: []Result{{Policy: name, Delivered: 1, Retries: []int{24, 0, 12, 1}, DeliveredBy: []int{0, 0, 0, 1}}}}
	if got, want := report.TextChart(), "Retries per 2s (full height is 24)\n\n"+name+
		"\n│█\n│█ ▄\n│█ █▁\n└┬────\n 0s\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	var svg bytes.Buffer
	if err := report.WriteSVG(&svg); err != nil {
		t.Fatal(err)
	}
	var parsed struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal(svg.Bytes(), &parsed); err != nil || !slices.Contains(parsed.Texts, name) ||
		strings.Count(svg.String(), "V0z") != 3 {
		t.Errorf("%v in\n%s", err, &svg)
	}
}

func TestTimetableIsInOrder(t *testing.T) {
	var table timetable
	for _, at := range rand.New(rand.NewPCG(1, 0)).Perm(200) {
		table.add(time.Duration(at/2), &message{id: at / 2})
	}
	for i := range 200 {
		if got := table.take().id; got != i/2 {
			t.Fatalf("got %d, want %d", got, i/2)
		}
	}
}
