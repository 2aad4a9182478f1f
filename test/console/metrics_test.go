package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"redeliver/redelivery/schedule"
	"redeliver/test/rig"
	"redeliver/test/rig/stored"
)

func sample(name, queue string, value int) string {
	return fmt.Sprintf("\nredeliver_%s{queue=%q} %d\n", name, queue, value)
}

func expectAbsent(t *testing.T, scrape string, names ...string) {
	t.Helper()
	for _, name := range names {
		if strings.Contains(scrape, "\nredeliver_"+name+"{") {
			t.Errorf("%s is reported, though it cannot be known", name)
		}
	}
}

func TestGaugesAreTrueOrAbsent(t *testing.T) {
	s := newEnv(t)
	queue := s.Queue
	management, redis := rig.StartLink(t, s.Broker.JolokiaURL), rig.StartLink(t, s.Redis.URL())
	sidecar := rig.StartSidecar(t, managed(s.Broker.AMQPURL, management.URL, redis.URL, "queues:\n  "+queue+": {delays: [30m]}"))
	s.fail(t, queue, 3)
	s.Judge.Send(t, "DEAD."+queue, rig.Text("a"), rig.Text("b"))
	ask(t, "POST", sidecar.URL+"/queues/"+queue+"/pause", "").expect(t, http.StatusSeeOther)
	waiting, dead := sample("waiting_messages", queue, 3), sample("dead_letter_messages", queue, 2)
	scrape := awaitText(t, sidecar, "/metrics", waiting, dead, sample("failures_total", queue, 3), sample("paused", queue, 1),
		sample("outage", queue, 0), sample("stalled", queue, 0), sample("overdue_seconds", queue, 0), "\nredeliver_figures_complete 1\n")
	if !strings.Contains(scrape, "\nredeliver_oldest_age_seconds{") || strings.Contains(scrape, sample("oldest_age_seconds", queue, 0)) {
		t.Error("retries wait, but have no age")
	}

	management.Silence()
	expectAbsent(t, awaitText(t, sidecar, "/metrics", waiting, "\nredeliver_figures_complete 0\n"), "dead_letter_messages", "stalled")
	management.Mend()
	redis.Silence()
	expectAbsent(t, awaitText(t, sidecar, "/metrics", dead, "\nredeliver_figures_complete 0\n"),
		"waiting_messages", "oldest_age_seconds", "overdue_seconds", "paused", "outage", "unreadable_records", "left_on_broker_messages")
	redis.Mend()
}

func TestThousandQueuesShareBoundedLabels(t *testing.T) {
	s, prefix := newEnv(t), rig.NewQueue()
	waiting := stored.Schedule(t, s.Redis)
	entries := make([]schedule.Entry, 1000)
	for i := range entries {
		entries[i] = schedule.Entry{Queue: fmt.Sprint(prefix, ".q", i), Delay: time.Hour, Record: schedule.Record{Attempt: 1, FirstFailure: time.Now(), Message: []byte("x")}}
	}
	must(t, waiting.Store(t.Context(), entries))
	sidecar := rig.StartSidecar(t, s.Config(fmt.Sprintf("queues:\n  %s.*: {delays: [1h], outage: false}", prefix)))

	scrape := awaitText(t, sidecar, "/metrics", sample("waiting_messages", "*", 500))
	if labels := strings.Count(scrape, "\nredeliver_waiting_messages{"); labels != 501 {
		t.Errorf("%d labels, want 500 and one for the rest", labels)
	}
	expectAbsent(t, scrape, "dead_letter_messages", "stalled")
	for _, path := range []string{"/metrics", "/"} {
		start := time.Now()
		sidecar.Get(path)
		t.Logf("%s took %s", path, time.Since(start))
	}
	awaitText(t, sidecar, "/", "1,000", "And 800 more", "in the 50 queues that have the most")
}
