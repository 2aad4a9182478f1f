package e2e

import (
	"strings"
	"testing"
	"time"

	"redeliver/test/rig"
)

func TestAMessageThatReturnsWithNoHeaderIsSlowed(t *testing.T) {
	eachProtocol(t, func(s env) {
		const longest = 3 * time.Second
		sidecar := s.StartSidecar("delays: [50ms, 50ms, 3s], max_retries: 3")
		var waited time.Duration
		for round := 0; !sidecar.Logged("keeps returning without its RetryAttempt"); round++ {
			if round == 8 {
				s.Fatalf("not noticed after %d rounds", round)
			}
			failed := time.Now()
			s.Judge.Send(s, s.Intake(), rig.Text("order 1"))
			s.Judge.Receive(s, s.Queue, 1)
			waited = time.Since(failed)
		}
		if waited < longest {
			s.Errorf("it waited %v", waited)
		}
		want := `redeliver_uncounted_retries_total{queue="` + s.Queue + `"} 1`
		if _, metrics := sidecar.Get("/metrics"); !strings.Contains(metrics, want) {
			s.Errorf("no %s in:\n%s", want, metrics)
		}
	})
}
