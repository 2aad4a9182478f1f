package admin

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap/zaptest"

	"redeliver/redelivery/status"
)

func TestPagesSayWhenTheNextRetryIsDue(t *testing.T) {
	c := &Console{Log: zaptest.NewLogger(t)}
	c.pages = c.parsePages()
	now := time.Now()
	orders := status.QueueStatus{Queue: "orders", Waiting: new(1), NextDue: now.Add(time.Minute)}
	rows := []queueRow{{QueueStatus: orders}}
	g := glance{Time: now, Queues: rows}
	overview, queue := httptest.NewRecorder(), httptest.NewRecorder()
	render(c, overview, http.StatusOK, "overview", frame{}, overviewPage{glance: g, Rows: rows})
	render(c, queue, http.StatusOK, "queue", frame{Queue: "orders"}, g)
	for _, w := range []*httptest.ResponseRecorder{overview, queue} {
		if !strings.Contains(w.Body.String(), "in 1m") {
			t.Errorf("got %d:\n%s", w.Code, w.Body)
		}
	}
}
