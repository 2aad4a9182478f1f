package admin

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"redeliver/redelivery/status"
)

const (
	refreshEvery = 5 * time.Second
	listedQueues = 200
	// browsedQueues is how many queues' dead letters a page counts when there is no management to ask.
	browsedQueues  = 25
	listedProblems = 10
)

// glance is what the overview and a queue's page share.
type glance struct {
	Time         time.Time
	Queues       []queueRow
	Problems     []status.Problem
	MoreProblems int
	Notes        []string
	Outages      []string
	MoreOutages  int
	NotReady     error
	Managed      bool

	Waiting, Dead figure
	Oldest        time.Time
	// Attention counts the queues that need a look, out of Total. It is unknown if a server did not answer.
	Attention figure
	Total     int
	Due       *chart
	DueError  error
	Requeues  []requeueState
}

type queueRow struct {
	status.QueueStatus
	Problems []status.ProblemKind
	// Complete is false if a server did not answer, so that problems may be missing.
	Complete bool
}

// urgency puts first the queues that need a person, then those with anything to see.
func (q queueRow) urgency() int {
	switch {
	case len(q.Problems) > 0 || isSet(q.Outage):
		return 3
	case isSet(q.Paused) || figure{Count: q.Dead}.Some():
		return 2
	case figure{Count: q.Waiting}.Some():
		return 1
	}
	return 0
}

func (c *Console) glanceAt(ctx context.Context, queues ...string) glance {
	snapshot := c.Monitor.Glance(ctx, readTimeout, browsedQueues, queues...)
	g := glance{
		Time: snapshot.Time, NotReady: c.Ready(), Managed: c.Monitor.Reader.Broker.Managed(),
		Requeues: c.requeues.running(queues), Notes: snapshot.Notes,
	}
	g.Problems, g.MoreProblems = firstOf(snapshot.Problems, listedProblems)
	kinds := map[string][]status.ProblemKind{}
	for _, problem := range snapshot.Problems {
		kinds[problem.Queue] = append(kinds[problem.Queue], problem.Kind)
	}
	if len(snapshot.Queues) > 0 || len(kinds[""]) == 0 {
		g.Waiting.Count, g.Dead.Count = new(0), new(0)
	}
	attention, complete := 0, snapshot.Complete()
	for _, q := range snapshot.Queues {
		row := queueRow{q, kinds[q.Queue], complete}
		delete(kinds, q.Queue)
		g.Queues = append(g.Queues, row)
		g.Waiting, g.Dead = g.Waiting.plus(q.Waiting, false), g.Dead.plus(q.Dead, q.DeadAtLeast)
		if !q.OldestFailure.IsZero() && (g.Oldest.IsZero() || q.OldestFailure.Before(g.Oldest)) {
			g.Oldest = q.OldestFailure
		}
		if row.urgency() > 1 {
			attention++
		}
		if isSet(q.Outage) {
			g.Outages = append(g.Outages, q.Queue)
		}
	}
	// What remains in kinds is the queues that are not listed, and so have no row.
	g.Total = len(g.Queues) + len(kinds)
	if complete {
		g.Attention.Count = new(attention + len(kinds))
	}
	g.Outages, g.MoreOutages = firstOf(g.Outages, listedProblems)
	g.Due, g.DueError = c.dueChart(ctx, snapshot.Queues)
	return g
}

func firstOf[Item any](items []Item, limit int) (first []Item, more int) {
	return items[:min(len(items), limit)], max(len(items)-limit, 0)
}

type overviewPage struct {
	glance
	Search string
	Rows   []queueRow
	Hidden int
}

func (c *Console) showOverview(w http.ResponseWriter, r *http.Request) {
	page := overviewPage{glance: c.glanceAt(r.Context()), Search: strings.TrimSpace(r.URL.Query().Get("search"))}
	rows := slices.DeleteFunc(slices.Clone(page.Queues), func(q queueRow) bool {
		return !strings.Contains(strings.ToLower(q.Queue), strings.ToLower(page.Search))
	})
	slices.SortStableFunc(rows, func(a, b queueRow) int { return cmp.Compare(b.urgency(), a.urgency()) })
	page.Rows, page.Hidden = firstOf(rows, listedQueues)
	render(c, w, http.StatusOK, "overview", frame{Title: "Queues", Refresh: refreshEvery}, page)
}

func (c *Console) showQueue(w http.ResponseWriter, r *http.Request, queue string) {
	render(c, w, http.StatusOK, "queue", frame{Title: "Retries", Queue: queue, Tab: "retries", Refresh: refreshEvery},
		c.glanceAt(r.Context(), queue))
}

// figure is a count that may be unknown, or a lower bound.
type figure struct {
	Count   *int
	AtLeast bool
}

// Some reports whether the count is known to be above zero.
func (f figure) Some() bool { return f.Count != nil && *f.Count > 0 }

// plus is unknown if either part is.
func (f figure) plus(count *int, atLeast bool) figure {
	if f.Count == nil || count == nil {
		return figure{}
	}
	return figure{new(*f.Count + *count), f.AtLeast || atLeast}
}
