package admin

import (
	"context"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"time"

	"go.uber.org/zap"

	"redeliver/redelivery/move"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/status"
)

// browseTimeout is how long a page may spend reading a queue.
const browseTimeout = time.Minute

// Console is the web console. Fill it in, then serve the Handler of what For returns.
type Console struct {
	// Name is the configuration's.
	Name  string
	Token string
	// Loopback says that only this host can connect.
	Loopback bool
	// Secrets are hidden where a server's answer quotes them.
	Secrets []string

	Monitor *status.Monitor
	Mover   move.Mover
	Ready   func() error
	Log     *zap.Logger

	pages    *template.Template
	requeues *requeues
}

// For returns the console as it shows one sidecar. All such share their requeues, which so outlast a reload.
func (c *Console) For(monitor *status.Monitor, ready func() error) *Console {
	if c.requeues == nil {
		c.requeues = new(requeues)
		c.requeues.ctx, c.requeues.interrupt = context.WithCancel(context.Background())
	}
	view := *c
	view.Monitor, view.Ready = monitor, ready
	return &view
}

// Handler serves the console. Requeues go on when their page is closed, until Close.
func (c *Console) Handler() http.Handler {
	c.pages = c.parsePages()

	pages := http.NewServeMux()
	pages.HandleFunc("GET /{$}", c.showOverview)
	for pattern, handle := range map[string]queueHandler{
		"GET /queues/{queue}":               c.showQueue,
		"GET /queues/{queue}/policy":        c.showPolicy,
		"GET /queues/{queue}/dead":          c.showCauses,
		"GET /queues/{queue}/dead/messages": c.showMessages,
		"GET /queues/{queue}/dead/message":  c.showMessage,
		"GET /queues/{queue}/pause":         c.askToPause(true),
		"GET /queues/{queue}/resume":        c.askToPause(false),
		"POST /queues/{queue}/pause":        c.pause(true),
		"POST /queues/{queue}/resume":       c.pause(false),
		"POST /queues/{queue}/requeue":      c.planBacklog,
		"POST /queues/{queue}/dead/requeue": c.planDead,
	} {
		pages.HandleFunc(pattern, c.forQueue(handle))
	}
	pages.HandleFunc("GET /requeues/{id}", c.forRequeue(c.showRequeue))
	pages.HandleFunc("POST /requeues/{id}/start", c.forRequeue(c.startRequeue))
	pages.HandleFunc("POST /requeues/{id}/stop", c.forRequeue(c.stopRequeue))
	pages.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		c.notify(w, http.StatusNotFound, notice{Title: "No such page", Text: "Check the address.", Link: home})
	})

	guarded := http.NewServeMux()
	guarded.HandleFunc("POST /sign-in", c.signIn)
	guarded.HandleFunc("POST /sign-out", signOut)
	guarded.Handle("/", c.requireSession(pages))

	all := http.NewServeMux()
	all.Handle("GET /static/{file}", http.FileServerFS(files))
	all.Handle("/", c.guard(guarded))
	return withSafeHeaders(all)
}

type queueHandler func(w http.ResponseWriter, r *http.Request, queue string)

// forQueue lets only this configuration's queues through. A broker may create any queue that is browsed.
func (c *Console) forQueue(handle queueHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), browseTimeout)
		defer cancel()
		queue := r.PathValue("queue")
		if policy.CheckQueueName(queue) != nil || c.Monitor.Layout.Reserved(queue) || !c.knows(ctx, queue) {
			c.notify(w, http.StatusNotFound, notice{
				Title: "No such queue", Text: "No policy covers it, and it has had no retries.",
				Detail: queue, Link: home,
			})
			return
		}
		handle(w, r.WithContext(ctx), queue)
	}
}

func (c *Console) knows(ctx context.Context, queue string) bool {
	if _, _, covered := c.Monitor.Policies.Match(queue); covered || queue == policy.UnknownQueue {
		return true
	}
	listed := c.Monitor.Glance(ctx, readTimeout, -1).Queues
	return slices.ContainsFunc(listed, func(q status.QueueStatus) bool { return q.Queue == queue })
}

func queuePath(queue string) string { return "/queues/" + url.PathEscape(queue) }
