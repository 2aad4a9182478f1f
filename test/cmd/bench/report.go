package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"redeliver/test/rig"
)

const (
	figureHeading = "| Scenario | Figure | Contender | Median | Min to max | Runs | Against the peer | Target |\n|---|---|---|--:|--:|--:|--:|---|\n"
	usageHeading  = "| Scenario | Contender | Time, s | Broker | Judge | Redis | Sidecar | Harness | Other | Idle, % |\n|---|---|--:|--:|--:|--:|--:|--:|--:|--:|\n"
)

var tableOrder = []contender{peer, openwire, amqp, stomp, alone}

// result is the runs of one scenario on one broker that passed their checks.
type result struct {
	scenario
	kind    rig.Kind
	samples map[string]samples // by metric
	usages  map[contender][]usage
}

func newResult(s scenario, kind rig.Kind) *result {
	r := &result{scenario: s, kind: kind, samples: map[string]samples{}, usages: map[contender][]usage{}}
	for _, m := range s.metrics {
		r.samples[m.name] = samples{}
	}
	return r
}

func (r *result) title() string {
	if r.brokerless {
		return r.name
	}
	return fmt.Sprintf("%s (%s)", r.name, r.kind)
}

func (r *result) add(t *trial) {
	for _, f := range t.figures {
		r.samples[f.metric][t.who] = append(r.samples[f.metric][t.who], f.value)
	}
	r.usages[t.who] = append(r.usages[t.who], t.usage)
}

func (r *result) figureRows() (rows string) {
	for _, m := range r.metrics {
		s := r.samples[m.name]
		for _, who := range tableOrder {
			values := s[who]
			if len(values) == 0 {
				continue
			}
			var ratio, goal string
			if advantage, known := m.advantage(s, who); known && who != peer {
				ratio = number(advantage) + "×"
			}
			// The targets for speed are set against Classic.
			if m.target != nil && who != peer && (m.absolute || r.brokerless || r.kind != rig.Artemis) {
				asked, outcome := m.target(m, s, who)
				goal = asked + ": " + string(outcome)
			}
			spread := number(slices.Min(values)) + " to " + number(slices.Max(values))
			rows += row(r.title(), m.name, string(who), number(median(values)), spread, fmt.Sprint(len(values)), ratio, goal)
		}
	}
	return rows
}

func (r *result) usageRows() (rows string) {
	for _, who := range tableOrder {
		if len(r.usages[who]) == 0 {
			continue
		}
		var columns [roles + 3][]float64
		for _, u := range r.usages[who] {
			for i, value := range slices.Concat([]float64{u.wall.Seconds()}, u.cpu[:], []float64{u.other, u.idle}) {
				columns[i] = append(columns[i], value)
			}
		}
		cells := []string{r.title(), string(who)}
		for _, column := range columns {
			cells = append(cells, fmt.Sprintf("%.2f", median(column)))
		}
		rows += row(cells...)
	}
	return rows
}

func (b *bench) writeReport(w io.Writer, machine string) {
	var figures, usages string
	for _, r := range b.results {
		figures += r.figureRows()
		usages += r.usageRows()
	}
	if b.builds != nil {
		machine += "- " + strings.Join(b.builds, ", ") + "\n"
	}
	if b.scale != 1 {
		machine += fmt.Sprintf("- **At scale %g. The targets are set for scale 1.**\n", b.scale)
	}
	fmt.Fprintf(w, "%s\n%s%s\nCPU seconds while the clock ran, as medians:\n\n%s%s", machine, figureHeading, figures, usageHeading, usages)
	if b.failures != nil {
		fmt.Fprint(w, "\nThese failed, and gave no figure:\n\n")
	}
	for _, failure := range b.failures {
		summary, _, _ := strings.Cut(failure, "\n")
		fmt.Fprintf(w, "- %s\n", summary)
	}
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// number prints three digits or more, and whole numbers as they are.
func number(value float64) string {
	decimals := 0
	if value != math.Trunc(value) {
		decimals = min(3, max(0, 2-int(math.Floor(math.Log10(math.Abs(value))))))
	}
	return message.NewPrinter(language.English).Sprintf(fmt.Sprintf("%%.%df", decimals), value)
}
