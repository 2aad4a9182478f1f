package console_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"redeliver/test/rig"
)

func monitoringFile(name string) string {
	return filepath.Join(rig.Root(), "deploy", "monitoring", name)
}

// prometheusTool unpacks Debian's package, because installing it would also start a service.
func prometheusTool(t *testing.T, name string) string {
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	dir := rig.Cached(t, "prometheus-deb", func(dir string) error {
		unpack := exec.Command("sh", "-c", "apt-get download -qq prometheus && dpkg-deb --extract prometheus_*.deb .")
		unpack.Dir = dir
		if output, err := unpack.CombinedOutput(); err != nil {
			return fmt.Errorf("fetching Prometheus: %w\n%s\nRun apt-get update, or put prometheus and promtool on the PATH", err, output)
		}
		return nil
	})
	return filepath.Join(dir, "usr", "bin", name)
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.Command(prometheusTool(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("promtool %s: %v\n%s", args, err, output)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func TestAlertRules(t *testing.T) {
	rig.RequireServers(t)
	t.Parallel()
	promtool(t, "", "test", "rules", monitoringFile("alerts_test.yaml"))
	tests, manual := readFile(t, monitoringFile("alerts_test.yaml")), readFile(t, filepath.Join(rig.Root(), "docs", "monitoring.md"))
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(readFile(t, monitoringFile("alerts.yaml")), -1) {
		if !strings.Contains(tests, "- alertname: "+alert[1]+"\n") || !strings.Contains(manual, alert[1]) {
			t.Errorf("%s lacks a test in which it fires, or a line in the manual", alert[1])
		}
	}
}

func TestDashboardAndRulesFitARealSidecar(t *testing.T) {
	s := newEnv(t)
	queue := s.Queue
	sidecar := rig.StartSidecar(t, s.managedConfig("queues:\n  "+queue+": {delays: [50ms], max_retries: 1}"))
	address, dir := rig.Loopback(rig.FreePort(t)), t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), fmt.Appendf(nil,
		"scrape_configs: [{job_name: redeliver, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", strings.TrimPrefix(sidecar.URL, "http://")), 0o600))
	rig.StartProcess(t, rig.Command{
		Name: "prometheus", Path: prometheusTool(t, "prometheus"), Dir: dir, Args: []string{"--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address", address},
		Ready: func(p *rig.Process) bool { return p.Logged("Server is ready") },
	})
	hasValue := func(query string) bool {
		var reply struct {
			Data struct{ Result []struct{ Value [2]any } }
		}
		must(t, json.Unmarshal([]byte(ask(t, "POST", "http://"+address+"/api/v1/query", url.Values{"query": {query}}.Encode()).expect(t, 200).body), &reply))
		return len(reply.Data.Result) > 0 && reply.Data.Result[0].Value[1] != "NaN"
	}
	s.Judge.Consume(t, rig.ConsumerOptions{Queue: queue, Down: true})
	// A rate needs a sample before the event.
	s.Judge.Send(t, queue, rig.Text("first"))
	rig.Eventually(t, "a scrape of the first release", func() bool { return hasValue("redeliver_lateness_seconds_count") })
	s.Judge.Send(t, queue, rig.Text("second"))

	for _, query := range dashboardQueries(t) {
		rig.Eventually(t, "a value of "+query, func() bool { return hasValue(query) })
	}
	names := regexp.MustCompile(`redeliver_\w+`)
	for _, name := range names.FindAllString(readFile(t, monitoringFile("alerts.yaml")), -1) {
		rig.Eventually(t, "a value of "+name, func() bool { return hasValue(name) })
	}

	scrape := awaitText(t, sidecar, "/metrics", fmt.Sprintf(`redeliver_dead_lettered_total{queue=%q,reason="exhausted"} 2`, queue), sample("released_total", queue, 2))
	promtool(t, scrape, "check", "metrics")
	documented := names.FindAllString(readFile(t, filepath.Join(rig.Root(), "docs", "monitoring.md")), -1)
	for _, metric := range regexp.MustCompile(`# TYPE (redeliver_\w+)`).FindAllStringSubmatch(scrape, -1) {
		if !slices.Contains(documented, metric[1]) {
			t.Errorf("%s is not in the manual", metric[1])
		}
	}
}

// dashboardQueries are those of its panels and variables, as Grafana fills them in for "All".
func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	text := strings.NewReplacer("$job", ".+", "$queue", ".+", "$__rate_interval", "5m").Replace(readFile(t, monitoringFile("dashboard.json")))
	must(t, json.Unmarshal([]byte(text), &dashboard))
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).ReplaceAllString(variable.Query, `$1 and on ($2) {$2!=""}`))
		}
	}
	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 {
			t.Errorf("panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	if len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panel")
	}
	return queries
}
