package admin

// chart is a bar chart. Positions are percentages of the plot from its top left, so it fits any width.
type chart struct {
	Label        string
	Bars         []bar
	XAxis, YAxis []tick
}

// bar is solid up to its low value, and pale from there to its high one.
type bar struct {
	X, Width, SlotX, SlotWidth float64
	LowY, Low, HighY, High     float64
	Class, Title               string
}

type tick struct {
	At    float64
	Label string
}

// newChart takes the labels of the top and the middle of its vertical axis.
func newChart(label, top, half string) *chart {
	return &chart{Label: label, YAxis: []tick{{0, top}, {50, half}, {100, "0"}}}
}

// addBar takes heights from 0 to 1. Any height at all leaves a mark.
func (c *chart) addBar(slots int, low, high float64, class, title string) (middle float64) {
	visible := func(height float64) float64 {
		if height == 0 {
			return 0
		}
		return max(100*height, 1.5)
	}
	slot := 100 / float64(slots)
	left := slot * float64(len(c.Bars))
	c.Bars = append(c.Bars, bar{
		X: left + slot*0.12, Width: slot * 0.76, SlotX: left, SlotWidth: slot, Class: class, Title: title,
		LowY: 100 - visible(low), Low: visible(low), HighY: 100 - visible(high), High: visible(high),
	})
	return left + slot/2
}
