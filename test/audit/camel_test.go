// Package audit_test holds what audit says of a route against what Camel does with it.
package audit_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"redeliver/redelivery/audit"
	"redeliver/test/rig"
)

const (
	clause  = "onException(IOException.class)"
	handler = "errorHandler(defaultErrorHandler()"
	route   = `from("direct:a").process(fail);`
	// ownRoute is followed by the settings of the route's own handler, and then by endRoute.
	ownRoute = `from("direct:b").` + handler
	endRoute = ").process(fail);"
)

// subject matches the lines that declare a policy apart, or an onException. The first is the one compared.
var subject = regexp.MustCompile(`new [\w.]*RedeliveryPolicy|onException`)

// cases has the bodies of configure().
func cases() [][]string {
	var all [][]string
	for _, calls := range []string{
		".redeliveryDelay(70)",
		".maximumRedeliveries(3)",
		".maximumRedeliveries(-2)",
		".maximumRedeliveries(3).redeliveryDelay(7200000)",
		".maximumRedeliveries(3).redeliveryDelay(90000).maximumRedeliveryDelay(5000)",
		".maximumRedeliveries(3).maximumRedeliveryDelay(5000).redeliveryDelay(90000)",
		".maximumRedeliveries(3).maximumRedeliveryDelay(500)",
		".maximumRedeliveries(9).useExponentialBackOff()",
		".maximumRedeliveries(9).useExponentialBackOff().redeliveryDelay(90000)",
		".maximumRedeliveries(9).useExponentialBackOff().maximumRedeliveryDelay(0)",
		".maximumRedeliveries(3).backOffMultiplier(0.5)",
		".maximumRedeliveries(5).redeliveryDelay(10000).backOffMultiplier(10).maximumRedeliveryDelay(172800000)",
		".maximumRedeliveries(1).useCollisionAvoidance()",
		`.maximumRedeliveries(3).delayPattern("2:500;3:7200000;4:99999999")`,
		".maximumRedeliveries(3).asyncDelayedRedelivery()",
	} {
		all = append(all, []string{clause + calls + ";", route}, []string{handler + calls + ");", route})
	}
	for _, calls := range []string{
		`.maximumRedeliveries("3").redeliveryDelay("200").backOffMultiplier("3").maximumRedeliveryDelay("999")`,
		".maximumRedeliveries(1).collisionAvoidanceFactor(0.5)",
	} {
		all = append(all, []string{clause + calls + ";", route})
	}
	for _, calls := range []string{
		".maximumRedeliveries(1).collisionAvoidancePercent(50)",
		".maximumRedeliveries(3).disableRedelivery()",
		".disableRedelivery().maximumRedeliveries(3)",
	} {
		all = append(all, []string{handler + calls + ");", route})
	}
	for _, calls := range [][2]string{
		{".maximumRedeliveries(3)", ".redeliveryDelay(70)"},
		{".maximumRedeliveries(3)", `.redeliveryDelay(70).to("log:failed")`},
		{".maximumRedeliveries(3).disableRedelivery()", ".redeliveryDelay(70)"},
		{".disableRedelivery()", ".maximumRedeliveries(3)"},
		{".retryWhile(constant(true))", ".maximumRedeliveries(4)"},
		{".retryWhile(constant(true))", ".redeliveryDelay(70)"},
		{".redeliveryDelay(70)", ".maximumRedeliveries(3)"},
		{".redeliveryDelay(40000)", ".maximumRedeliveries(3)"},
		{".redeliveryDelay(7200000)", ".maximumRedeliveries(3)"},
		{".redeliveryDelay(7200000)", ".maximumRedeliveries(20).redeliveryDelay(10).useExponentialBackOff()"},
		{".useExponentialBackOff()", ".maximumRedeliveries(3)"},
		{".backOffMultiplier(5)", ".maximumRedeliveries(3)"},
		{".useExponentialBackOff().backOffMultiplier(1.5)", ".maximumRedeliveries(3)"},
		{".useExponentialBackOff().maximumRedeliveryDelay(5000)", ".maximumRedeliveries(9)"},
		{".useExponentialBackOff().maximumRedeliveryDelay(200000)", ".maximumRedeliveries(9)"},
		{".maximumRedeliveryDelay(5000)", ".maximumRedeliveries(3).redeliveryDelay(90000)"},
		{".backOffMultiplier(1.5)", ".maximumRedeliveries(3)"},
		{".redeliveryDelay(90000)", ".maximumRedeliveries(3).maximumRedeliveryDelay(5000)"},
		{".useCollisionAvoidance()", ".maximumRedeliveries(1)"},
		{".useCollisionAvoidance().collisionAvoidancePercent(5)", ".maximumRedeliveries(1)"},
		{".collisionAvoidancePercent(50)", ".maximumRedeliveries(1)"},
		{".collisionAvoidancePercent(50)", ".maximumRedeliveries(1).collisionAvoidanceFactor(0.1)"},
		{`.delayPattern("1:300")`, ".maximumRedeliveries(3).redeliveryDelay(9000)"},
	} {
		all = append(all, []string{handler + calls[0] + ");", clause + calls[1] + ";", route})
	}
	for _, calls := range []string{
		".maximumRedeliveries(3).backOffMultiplier(4)",
		".maximumRedeliveries(3).redeliveryDelay(90000)",
		".maximumRedeliveries(1).collisionAvoidancePercent(50)",
	} {
		all = append(all, []string{
			"var p = new org.apache.camel.processor.errorhandler.RedeliveryPolicy()" + calls + ";",
			`getContext().getRegistry().bind("p", p);`, handler + `.delayPattern("1:5"));`,
			clause + `.maximumRedeliveries(9).redeliveryPolicyRef("p");`, route,
		}, []string{
			// This is the class that XML and YAML fill.
			"var p = new org.apache.camel.model.RedeliveryPolicyDefinition()" + calls + ";",
			clause + ".setRedeliveryPolicyType(p);", route,
		})
	}
	const slow, quick, twice = ".redeliveryDelay(40000)", ".redeliveryDelay(2000)", ".maximumRedeliveries(2)"
	return append(all,
		[]string{handler + quick + ");", clause + twice + ";", ownRoute + slow + endRoute},
		[]string{handler + slow + ");", clause + twice + ";", ownRoute + quick + endRoute},
		[]string{handler + slow + ");", clause + twice + ";", ownRoute + endRoute},
		[]string{handler + slow + ");", clause + twice + ";", ownRoute + quick + endRoute, route},
		[]string{handler + quick + ");", clause + twice + ";", ownRoute + slow + endRoute, route},
		[]string{clause + twice + ";", handler + slow + ");", route},
		[]string{handler + slow + ");", `from("direct:a").` + clause + twice + ".end().process(fail);"},
		[]string{handler + slow + ");", ownRoute + quick + ")", "." + clause + twice + ".end().process(fail);"},
		[]string{`errorHandler(deadLetterChannel("log:dead").maximumRedeliveries(3).backOffMultiplier(4));`, route},
	)
}

// outcome is the most retries, where -1 is for ever, and the longest wait in milliseconds.
type outcome struct{ retries, wait int64 }

func (o outcome) orWorse(other outcome) outcome {
	if o.retries < 0 || other.retries < 0 {
		return outcome{-1, max(o.wait, other.wait)}
	}
	return outcome{max(o.retries, other.retries), max(o.wait, other.wait)}
}

func TestAuditGivesTheWorseOfCamel3And4(t *testing.T) {
	rig.RequireServers(t)
	bodies := cases()
	camel3, camel4 := runCamel(t, 3, bodies), runCamel(t, 4, bodies)
	for i, body := range bodies {
		if got := audited(t, body); got != camel3[i].orWorse(camel4[i]) {
			t.Errorf("%s\naudit says %v; Camel 3 does %v and Camel 4 %v", body, got, camel3[i], camel4[i])
		}
	}
}

func builder(body []string) string {
	return "new RouteBuilder() { public void configure() {\n" + strings.Join(body, "\n") + "\n}}"
}

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func runCamel(t *testing.T, version int, bodies [][]string) []outcome {
	t.Helper()
	probe, err := os.ReadFile("testdata/Probe.java")
	if err != nil {
		t.Fatal(err)
	}
	var calls strings.Builder
	for _, body := range bodies {
		calls.WriteString("probe(" + builder(body) + ");\n")
	}
	source := write(t, "Probe.java", strings.Replace(string(probe), "// CASES", calls.String(), 1))
	flags := append(rig.CamelFlags(t, version), "-Dorg.slf4j.simpleLogger.defaultLogLevel=off", source)
	java := exec.CommandContext(t.Context(), "java", flags...)
	var log bytes.Buffer
	java.Stderr = &log
	output, err := java.Output()
	var outcomes []outcome
	for line := range strings.Lines(string(output)) {
		var o outcome
		if _, err := fmt.Sscanf(line, "policy %d %d", &o.retries, &o.wait); err == nil {
			outcomes = append(outcomes, o)
		}
	}
	if err != nil || len(outcomes) != len(bodies) {
		t.Fatalf("Camel %d ran %d of %d cases: %v\n%s", version, len(outcomes), len(bodies), err, &log)
	}
	return outcomes
}

func audited(t *testing.T, body []string) outcome {
	t.Helper()
	source := write(t, "Routes.java", "class Routes { Object routes = "+builder(body)+"; }")
	report, err := audit.Run(t.Context(), []string{source})
	if err != nil || len(report.Problems) > 0 {
		t.Fatalf("%s: %v %v", body, err, report.Problems)
	}
	subjectAt := slices.IndexFunc(body, subject.MatchString)
	var worst outcome
	for _, p := range report.Policies {
		if subjectAt >= 0 && p.Line != subjectAt+2 {
			continue
		}
		o := outcome{retries: -1}
		if p.Retries != nil {
			o.retries = int64(*p.Retries)
		}
		if p.LongestWaitMS != nil {
			o.wait = *p.LongestWaitMS
		}
		worst = worst.orWorse(o)
	}
	return worst
}
