// Package console_test tries the metrics, the alert rules, the dashboard and the web console.
package console_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"redeliver/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// env is the servers of one test.
type env struct{ rig.Env }

func newEnv(t *testing.T) env {
	t.Helper()
	rig.RequireServers(t)
	t.Parallel()
	s := env{rig.NewEnv(t, rig.SharedBroker(t, rig.Classic6), "amqp")}
	s.Redis = rig.StartRedis(t)
	return s
}

func (s env) managedConfig(settings string) string {
	return managed(s.Broker.AMQPURL, s.Broker.JolokiaURL, s.Redis.URL(), settings)
}

func managed(brokerURL, jolokiaURL, redisURL, settings string) string {
	return rig.Setup{BrokerURL: brokerURL, Management: rig.AsAdmin(jolokiaURL), RedisURL: redisURL, Settings: settings}.YAML()
}

// fail puts failures into a queue's intake, as Camel's dead letter channel does.
func (s env) fail(t *testing.T, queue string, count int) {
	t.Helper()
	s.Judge.SendNumbered(t, "RETRY."+queue, rig.Numbered{Count: count})
}

func deadLetter(queue, reason, cause, body string) rig.Message {
	return rig.Text(body).With("OriginalQueue", rig.String(queue)).With("DeadLetterReason", rig.String(reason)).
		With("DeadLetterCause", rig.String(cause)).With("DeadLetterRetries", rig.Int(5)).With("DeadLetterTime", rig.Long(time.Now().UnixMilli()))
}

type answer struct {
	status int
	header http.Header
	body   string
}

// ask sends one request and follows no redirect. headers are names and values in turn.
func ask(t *testing.T, method, url, form string, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(form))
	must(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	client := http.Client{Timeout: rig.Patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return answer{response.StatusCode, response.Header, string(body)}
}

func (a answer) expect(t *testing.T, status int, texts ...string) answer {
	t.Helper()
	if a.status != status {
		t.Fatalf("status %d, want %d:\n%s", a.status, status, a.body)
	}
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			t.Fatalf("no %q in:\n%s", text, a.body)
		}
	}
	return a
}

func awaitText(t *testing.T, sidecar *rig.Sidecar, path string, texts ...string) (body string) {
	t.Helper()
	rig.Eventually(t, fmt.Sprintf("%q at %s", texts, path), func() bool {
		_, body = sidecar.Get(path)
		for _, text := range texts {
			if !strings.Contains(body, text) {
				return false
			}
		}
		return true
	})
	return body
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
