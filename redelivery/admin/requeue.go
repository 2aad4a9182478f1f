package admin

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"go.uber.org/zap"

	"redeliver/dlq"
	"redeliver/redelivery/move"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/report"
	"redeliver/redelivery/requeue"
)

func (c *Console) planBacklog(w http.ResponseWriter, r *http.Request, queue string) {
	c.plan(w, r, requeue.Request{Queue: queue},
		requeueState{What: "The backlog, and the retries that wait", Back: queuePath(queue), tab: "retries"})
}

func (c *Console) planDead(w http.ResponseWriter, r *http.Request, queue string) {
	picked := readSelection(r.URL.Query())
	request := requeue.Request{Queue: queue, FromDead: true, Filter: picked.searchFilter()}
	request.AllReasons = picked.By == "id" && picked.Search != ""
	state := requeueState{What: picked.String(), Back: queuePath(queue) + "/dead", tab: "dead"}
	if group := picked.Group; group != nil {
		filter, note, err := c.Mover.FilterFor(r.Context(), c.deadLetterOf(queue), *group)
		if errors.Is(err, dlq.ErrNoMembers) {
			c.notifyGone(w, queue, "")
			return
		} else if err != nil {
			c.fail(w, queue, unreadable, err)
			return
		}
		request.Filter = filter
		if note != "" {
			state.Notes = append(state.Notes, note)
		}
		if server, err := c.Mover.Broker.Server(r.Context()); err == nil && server.IsDuplicateCause(group.Cause) {
			request.AllReasons = true
			state.Notes = append(state.Notes,
				"These are second copies of messages that were delivered: requeuing them has each processed twice.")
		}
		if reason := policy.Reason(group.Reason); reason == policy.Expired || reason == policy.Stale {
			state.Notes = append(state.Notes,
				"These are "+group.Reason+": make sure that they are still wanted, and were not settled by hand.")
		}
	}
	c.plan(w, r, request, state)
}

func (c *Console) plan(w http.ResponseWriter, r *http.Request, request requeue.Request, state requeueState) {
	plan, err := requeue.NewPlan(r.Context(), c.Mover, request)
	if errors.As(err, new(move.RequestError)) {
		c.notify(w, http.StatusBadRequest, notice{
			Title: "This needs the command line", Text: "Use redeliver requeue.", Detail: err.Error(),
			Link: link{"Back", state.Back},
		})
		return
	} else if err != nil {
		c.fail(w, request.Queue, "The requeue cannot be planned", err)
		return
	}
	if len(plan.Holders) > 0 {
		state.Notes = append(state.Notes, "What consumers hold stays with them. "+
			"To close their connections and move that too: redeliver requeue --release-held "+
			report.ShellWord(request.Queue))
	}
	state.Queue, state.plan, state.Empty = request.Queue, plan, plan.Empty()
	state.Plan = rowsOf(plan.Print)
	http.Redirect(w, r, "/requeues/"+c.requeues.add(state), http.StatusSeeOther)
}

// rowsOf splits a command's report into labels and values. A sentence has no label.
func rowsOf(write func(io.Writer)) (rows []report.Row) {
	var text strings.Builder
	write(&text)
	for line := range strings.Lines(text.String()) {
		if label, value, labelled := strings.Cut(strings.TrimSpace(line), "\t"); labelled {
			rows = append(rows, report.Row{Label: label, Value: value})
		} else if label != "" {
			rows = append(rows, report.Row{Value: label})
		}
	}
	return rows
}

func (c *Console) forRequeue(handle func(http.ResponseWriter, *http.Request, requeueState)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var state requeueState
		if !c.requeues.change(r.PathValue("id"), func(s *requeueState) { state = *s }) {
			c.notify(w, http.StatusNotFound, notice{
				Title: "That requeue is not known here", Link: home,
				Text: "A plan lasts " + policy.Words(planLifetime) + ", and only the sidecar that made it knows it. " +
					"Look at the queue, and plan again.",
			})
			return
		}
		handle(w, r, state)
	}
}

type requeuePage struct {
	requeueState
	Outcome []report.Row
}

func (c *Console) showRequeue(w http.ResponseWriter, _ *http.Request, state requeueState) {
	page, f := requeuePage{requeueState: state}, frame{Title: "Requeue", Queue: state.Queue, Tab: state.tab}
	if state.Result != nil {
		page.Outcome = rowsOf(func(w io.Writer) { state.plan.PrintResult(w, *state.Result) })
	} else if state.Started {
		f.Refresh = time.Second / 2
	}
	render(c, w, http.StatusOK, "requeue", f, page)
}

func (c *Console) startRequeue(w http.ResponseWriter, r *http.Request, state requeueState) {
	log := c.Log.With(zap.String("queue", state.Queue), zap.String("source", state.plan.Source),
		zap.String("from", r.RemoteAddr))
	log.Info("console: requeue confirmed")
	c.requeues.start(state.ID, func(result requeue.Result) {
		log.Info("console: requeue ended", zap.Int("moved", result.Moved), zap.Strings("problems", result.Problems))
	})
	http.Redirect(w, r, "/requeues/"+state.ID, http.StatusSeeOther)
}

func (c *Console) stopRequeue(w http.ResponseWriter, r *http.Request, state requeueState) {
	if state.Started {
		state.stop()
	}
	http.Redirect(w, r, "/requeues/"+state.ID, http.StatusSeeOther)
}
