package main

import (
	"fmt"
	"io"
	"time"

	"redeliver/redelivery/report"

	"github.com/schollz/progressbar/v3"

	"redeliver/redelivery/move"
)

// progressBar draws a bar for each step on a terminal. Elsewhere it writes a line now and then.
type progressBar struct {
	out      io.Writer
	animated bool
	step     string
	bar      *progressbar.ProgressBar
	lastLine time.Time
}

func (b *progressBar) show(p move.Progress) {
	step := report.Printable(p.Step)
	if step != b.step {
		b.finish()
		b.step, b.lastLine = step, time.Time{}
	}
	if p.Stalled {
		b.finish()
		fmt.Fprintf(b.out, "%s: waiting for the broker to answer; the target may be full\n", step)
		return
	}
	if !b.animated {
		if time.Since(b.lastLine) > 5*time.Second {
			b.lastLine = time.Now()
			fmt.Fprintf(b.out, "%s: %d\n", step, p.Done)
		}
		return
	}
	total := -1 // This draws a spinner.
	if p.Total != nil && *p.Total > 0 {
		total = max(*p.Total, p.Done)
	}
	if b.bar == nil {
		b.bar = progressbar.NewOptions(total,
			progressbar.OptionSetWriter(b.out), progressbar.OptionSetDescription(step),
			progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString("messages"),
			progressbar.OptionThrottle(50*time.Millisecond), progressbar.OptionSetRenderBlankState(true))
	}
	if total > 0 && p.Done > b.bar.GetMax() {
		b.bar.ChangeMax(p.Done)
	}
	_ = b.bar.Set(p.Done)
}

func (b *progressBar) finish() {
	if b.bar != nil {
		_ = b.bar.Exit()
		fmt.Fprintln(b.out)
		b.bar = nil
	}
}
