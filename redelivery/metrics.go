package redelivery

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"redeliver/redelivery/policy"
)

const (
	// maxWildcardLabels bounds the queues that get a label of their own without being named in the configuration.
	maxWildcardLabels = 500
	// otherLabel is no valid queue name.
	otherLabel = "*"
)

// Metrics counts what one process does. It outlives a Sidecar, so that new rules reset no counter.
type Metrics struct {
	*prometheus.Registry
	failures, releases, deadLetters *prometheus.CounterVec
	loops                           *prometheus.CounterVec
	lateness                        *prometheus.HistogramVec
	connected                       *prometheus.GaugeVec
	scheduleLosses                  prometheus.Counter

	queues   atomic.Pointer[policy.Set]
	mu       sync.Mutex
	labelled map[string]bool
}

// NewMetrics returns metrics to pass to New, once or several times.
func NewMetrics() *Metrics {
	m := &Metrics{Registry: prometheus.NewRegistry(), labelled: map[string]bool{}}
	with := promauto.With(m.Registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m.failures = counter("redeliver_failures_total", "Failed deliveries taken from the intake.", "queue")
	m.releases = counter("redeliver_released_total", "Retries sent back to their queue.", "queue")
	m.deadLetters = counter("redeliver_dead_lettered_total",
		"Messages moved to a dead-letter queue.", "queue", "reason")
	m.loops = counter("redeliver_uncounted_retries_total",
		"Retries that failed again and came back without their count, and so got the longest wait.", "queue")
	m.scheduleLosses = counter("redeliver_schedule_losses_total",
		"Times that Redis was found without retries it had confirmed.").WithLabelValues()
	m.lateness = with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "redeliver_lateness_seconds", Help: "Time from when a retry was due until the broker had it.",
		Buckets: []float64{.005, .025, .1, 1, 10, 60},
	}, []string{"queue"})
	m.connected = with.NewGaugeVec(prometheus.GaugeOpts{
		Name: "redeliver_connection_up",
		Help: "Whether the last try worked: reaching Redis, storing in it, reading the intake, sending.",
	}, []string{"link"})
	return m
}

// use labels what follows by these queues.
func (m *Metrics) use(queues *policy.Set) {
	m.queues.Store(queues)
	for _, queue := range queues.Patterns() {
		if !policy.IsWildcard(queue) {
			m.startAtZero(queue)
		}
	}
}

// startAtZero lets Prometheus see a queue's first event as an increase.
func (m *Metrics) startAtZero(queue string) {
	m.failures.WithLabelValues(queue)
	m.releases.WithLabelValues(queue)
	m.loops.WithLabelValues(queue)
	for _, reason := range policy.Reasons() {
		if reason != policy.NoPolicy && reason != policy.NoOrigin {
			m.deadLetters.WithLabelValues(queue, string(reason))
		}
	}
}

// QueueLabel returns the label under which a queue is counted. Names come from messages, so their number is bounded.
func (m *Metrics) QueueLabel(queue string) string {
	if queue == "" {
		return policy.UnknownQueue
	}
	queue = strings.ToValidUTF8(queue, "\ufffd")
	if queues := m.queues.Load(); queues != nil {
		if _, pattern, _ := queues.Match(queue); pattern == queue {
			return queue
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.labelled[queue] && len(m.labelled) >= maxWildcardLabels {
		return otherLabel
	}
	m.labelled[queue] = true
	return queue
}

func (m *Metrics) taken(queue string) { m.failures.WithLabelValues(m.QueueLabel(queue)).Inc() }

func (m *Metrics) released(queue string, late time.Duration) {
	label := m.QueueLabel(queue)
	m.releases.WithLabelValues(label).Inc()
	m.lateness.WithLabelValues(label).Observe(max(late, 0).Seconds())
}

func (m *Metrics) deadLettered(queue string, reason policy.Reason) {
	m.deadLetters.WithLabelValues(m.QueueLabel(queue), string(reason)).Inc()
}
