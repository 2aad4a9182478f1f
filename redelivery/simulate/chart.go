package simulate

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"redeliver/redelivery/policy"
)

// ticksApart is the number of steps between the labels of a time axis.
const ticksApart = 10

func (r Report) step() time.Duration { return time.Duration(r.StepMS) * time.Millisecond }

// tallest is the scale that all policies share.
func (r Report) tallest() int {
	tallest := 1
	for _, result := range r.Results {
		tallest = max(tallest, slices.Max(result.Retries))
	}
	return tallest
}

func (r Report) ticks() []string {
	var labels []string
	for column := 0; column <= len(r.Results[0].Retries); column += ticksApart {
		labels = append(labels, policy.FormatDuration(time.Duration(column)*r.step()))
	}
	return labels
}

// TextChart draws each policy's retries over time for a terminal. Any retry at all leaves a mark.
func (r Report) TextChart() string {
	const rows, eighths = 3, 8
	blocks := []rune(" ▁▂▃▄▅▆▇█")
	tallest := r.tallest()
	lines := []string{fmt.Sprintf("Retries per %s (full height is %d)", policy.FormatDuration(r.step()), tallest)}
	for _, result := range r.Results {
		lines = append(lines, "", result.Policy)
		for row := rows - 1; row >= 0; row-- {
			line := []rune("│")
			for _, count := range result.Retries {
				height := (count*rows*eighths + tallest - 1) / tallest
				line = append(line, blocks[min(max(height-row*eighths, 0), eighths)])
			}
			lines = append(lines, strings.TrimRight(string(line), " "))
		}
	}
	var axis, labels strings.Builder
	for _, label := range r.ticks() {
		axis.WriteString("┬" + strings.Repeat("─", ticksApart-1))
		fmt.Fprintf(&labels, "%-*s", ticksApart, label)
	}
	cutAxis := string([]rune(axis.String())[:len(r.Results[0].Retries)+1])
	lines = append(lines, "└"+cutAxis, " "+strings.TrimRight(labels.String(), " "))
	return strings.Join(lines, "\n") + "\n"
}

//go:embed chart.svg.tmpl
var svgSource string

var svgTemplate = template.Must(template.New("chart").Parse(svgSource))

// The sizes that chart.svg.tmpl is drawn for.
const (
	plotWidth, plotHeight  = 760.0, 64.0
	headHeight, panelPitch = 76, 112
)

type svgChart struct {
	Report
	Height, Tallest int
	Step            string
	Panels          []svgPanel
	Ticks           []svgTick
}

type svgPanel struct {
	Top                            int
	Name, Summary, Bars, Delivered string
}

type svgTick struct{ X, Label string }

// WriteSVG draws a panel for each policy: retries as bars, and the share delivered as a line.
func (r Report) WriteSVG(w io.Writer) error {
	chart := svgChart{Report: r, Tallest: r.tallest(), Step: policy.FormatDuration(r.step())}
	chart.Height = headHeight + panelPitch*len(r.Results) + 8
	width := plotWidth / float64(len(r.Results[0].Retries))
	for i, label := range r.ticks() {
		chart.Ticks = append(chart.Ticks, svgTick{fmt.Sprintf("%.1f", float64(i*ticksApart)*width), label})
	}
	for i, result := range r.Results {
		panel := svgPanel{Top: headHeight + i*panelPitch, Summary: result.summary(), Delivered: "M0 0"}
		panel.Name = fmt.Sprintf("%.48s", result.Policy)
		for column, count := range result.Retries {
			left := float64(column) * width
			if count > 0 {
				height := max(1, plotHeight*float64(count)/float64(chart.Tallest))
				panel.Bars += fmt.Sprintf("M%.1f 0v-%.1fh%.1fV0z", left+0.5, height, width-1)
			}
			share := float64(result.DeliveredBy[column]) / float64(result.Delivered+result.GivenUp)
			panel.Delivered += fmt.Sprintf("L%.1f -%.1f", left+width, plotHeight*share)
		}
		chart.Panels = append(chart.Panels, panel)
	}
	return svgTemplate.Execute(w, chart)
}

func (r Result) summary() string {
	text := fmt.Sprintf("%d failed deliveries · peak %d/s", r.FailedDeliveries, r.PeakPerSecond)
	if r.LastMS != nil {
		text += " · last delivery after " + Wait(r.LastMS)
	}
	if r.GivenUp > 0 {
		text += fmt.Sprintf(" · %d given up", r.GivenUp)
	}
	return text
}

// Wait writes one of a Result's times to delivery.
func Wait(ms *int64) string {
	if ms == nil {
		return "never"
	}
	return policy.Roughly(time.Duration(*ms) * time.Millisecond)
}
