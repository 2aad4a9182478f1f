package admin

import (
	"context"
	"net/http"

	"go.uber.org/zap"

	"redeliver/redelivery/pause"
)

func (c *Console) askToPause(paused bool) queueHandler {
	return func(w http.ResponseWriter, r *http.Request, queue string) {
		ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
		defer cancel()
		stats, err := c.Monitor.Schedule.Stats(ctx, queue)
		if err != nil {
			c.fail(w, queue, "Redis cannot be read", err)
			return
		}
		render(c, w, http.StatusOK, "pause", frame{Title: "Confirm", Queue: queue, Tab: "retries"},
			pause.State{Queue: queue, Paused: paused, Waiting: stats[0].Records()})
	}
}

func (c *Console) pause(paused bool) queueHandler {
	return func(w http.ResponseWriter, r *http.Request, queue string) {
		if _, err := pause.Set(r.Context(), c.Monitor.Schedule, c.Monitor.Policies, queue, paused); err != nil {
			c.fail(w, queue, "The change was not confirmed", err)
			return
		}
		c.Log.Info("console: pause set",
			zap.String("queue", queue), zap.Bool("paused", paused), zap.String("from", r.RemoteAddr))
		http.Redirect(w, r, queuePath(queue), http.StatusSeeOther)
	}
}
