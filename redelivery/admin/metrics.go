package admin

import (
	"context"
	"math"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"redeliver/redelivery"
	"redeliver/redelivery/status"
)

// readTimeout is how long a scrape or a page waits for a server's figures. Prometheus allows a scrape 10 s.
const readTimeout = 3 * time.Second

// Metrics serves what the sidecar has counted, and the queues' figures, which are read only when asked for.
func Metrics(counted *redelivery.Metrics, monitor *status.Monitor) http.Handler {
	read := prometheus.NewRegistry()
	read.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		&queueCollector{monitor: monitor, label: counted.QueueLabel})
	return promhttp.HandlerFor(prometheus.Gatherers{counted, read}, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

// queueGauge is one figure of a queue. Queues that share a label are merged.
type queueGauge struct {
	desc  *prometheus.Desc
	read  func(q status.QueueStatus, now time.Time) *float64
	merge func(a, b float64) float64
}

func queueDesc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("redeliver_"+name, help, []string{"queue"}, nil)
}

func countGauge(name, help string, count func(status.QueueStatus) *int) queueGauge {
	return queueGauge{queueDesc(name, help), func(q status.QueueStatus, _ time.Time) *float64 {
		if count(q) == nil {
			return nil
		}
		return new(float64(*count(q)))
	}, func(a, b float64) float64 { return a + b }}
}

func flagGauge(name, help string, flag func(status.QueueStatus) *bool) queueGauge {
	return queueGauge{queueDesc(name, help), func(q status.QueueStatus, _ time.Time) *float64 {
		switch {
		case flag(q) == nil:
			return nil
		case *flag(q):
			return new(1.0)
		}
		return new(0.0)
	}, math.Max}
}

// ageGauge is 0 while nothing waits, or the time is yet to come.
func ageGauge(name, help string, since func(status.QueueStatus) time.Time) queueGauge {
	return queueGauge{queueDesc(name, help), func(q status.QueueStatus, now time.Time) *float64 {
		switch {
		case q.Waiting == nil:
			return nil
		case since(q).IsZero():
			return new(0.0)
		}
		return new(max(now.Sub(since(q)), 0).Seconds())
	}, math.Max}
}

var queueGauges = []queueGauge{
	countGauge("waiting_messages", "Retries in Redis.",
		func(q status.QueueStatus) *int { return q.Waiting }),
	countGauge("unreadable_records", "Records in Redis that cannot be read or sent, and are kept aside.",
		func(q status.QueueStatus) *int { return q.Unreadable }),
	countGauge("left_on_broker_messages", "Failures left in the intake, because they cannot be carried unchanged.",
		func(q status.QueueStatus) *int { return q.Left }),
	countGauge("dead_letter_messages", "Messages in the dead-letter queue. Needs management.",
		func(q status.QueueStatus) *int { return q.Dead }),
	ageGauge("oldest_age_seconds", "Time since the earliest first failure of a waiting retry.",
		func(q status.QueueStatus) time.Time { return q.OldestFailure }),
	ageGauge("overdue_seconds", "Time since the next retry should have gone out.",
		func(q status.QueueStatus) time.Time { return q.NextDue }),
	flagGauge("paused", "Whether an operator holds the retries.",
		func(q status.QueueStatus) *bool { return q.Paused }),
	flagGauge("outage", "Whether retries are held because nearly all fail.",
		func(q status.QueueStatus) *bool { return q.Outage }),
	flagGauge("stalled", "Whether consumers hold messages and complete none. Needs management.",
		func(q status.QueueStatus) *bool { return q.Stalled }),
}

var figuresComplete = prometheus.NewDesc("redeliver_figures_complete",
	"Whether Redis, and management if it is configured, answered this scrape. If not, their gauges are absent.",
	nil, nil)

var problemsFound = prometheus.NewDesc("redeliver_problems",
	"Problems that need a person, by the kinds of redeliver status.", []string{"kind", "queue"}, nil)

type queueCollector struct {
	monitor *status.Monitor
	label   func(queue string) string
}

func (c *queueCollector) Describe(descs chan<- *prometheus.Desc) {
	descs <- figuresComplete
	descs <- problemsFound
	for _, gauge := range queueGauges {
		descs <- gauge.desc
	}
}

func (c *queueCollector) collectProblems(metrics chan<- prometheus.Metric, problems []status.Problem) {
	type labels struct {
		kind  status.ProblemKind
		queue string
	}
	// Of all kinds, only this one is always known to be absent.
	counts := map[labels]float64{{kind: status.Unreachable}: 0}
	for _, problem := range problems {
		key := labels{kind: problem.Kind}
		if problem.Queue != "" {
			key.queue = c.label(problem.Queue)
		}
		counts[key]++
	}
	for key, count := range counts {
		kind := string(key.kind)
		metrics <- prometheus.MustNewConstMetric(problemsFound, prometheus.GaugeValue, count, kind, key.queue)
	}
}

func (c *queueCollector) Collect(metrics chan<- prometheus.Metric) {
	snapshot := c.monitor.Glance(context.Background(), readTimeout, -1)
	complete := 1.0
	if !snapshot.Complete() {
		complete = 0
	}
	metrics <- prometheus.MustNewConstMetric(figuresComplete, prometheus.GaugeValue, complete)
	c.collectProblems(metrics, snapshot.Problems)

	byLabel := map[string][]status.QueueStatus{}
	for _, q := range snapshot.Queues {
		label := c.label(q.Queue)
		byLabel[label] = append(byLabel[label], q)
	}
	for label, queues := range byLabel {
		for _, gauge := range queueGauges {
			merged, known := 0.0, false
			for _, q := range queues {
				if value := gauge.read(q, snapshot.Time); value != nil {
					merged, known = gauge.merge(merged, *value), true
				}
			}
			if known {
				metrics <- prometheus.MustNewConstMetric(gauge.desc, prometheus.GaugeValue, merged, label)
			}
		}
	}
}
