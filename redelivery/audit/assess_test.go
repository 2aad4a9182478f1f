package audit

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"redeliver/redelivery/audit/model"
)

func TestWorstCase(t *testing.T) {
	artemis := func(attributes string) files { return addressSettings(`<address-setting ` + attributes + `/>`) }
	for name, c := range map[string]struct {
		files          files
		says, verdicts string
	}{
		"Camel does not retry by default": {camelXML(`redeliveryDelay="7200000"`), "Does not retry.", ""},
		"Camel caps at a minute": {camelXML(`maximumRedeliveries="8" useExponentialBackOff="true"`),
			"8 times, waiting up to 1 minute at a time and 3.1 minutes in all", ""},
		"a delay raises Camel's default cap": {camelXML(`maximumRedeliveries="1" redeliveryDelay="7200000"`),
			"once, waiting up to 2 hours", "danger blocks-consumer, danger long-wait"},
		"Camel caps a fixed delay too": {camelXML(`maximumRedeliveries="1" redeliveryDelay="7200000" ` +
			`maximumRedeliveryDelay="9000"`), "once, waiting up to 9 seconds", ""},
		"Camel with no cap": {camelXML(`maximumRedeliveries="-2" useExponentialBackOff="true" ` +
			`maximumRedeliveryDelay="0" asyncDelayedRedelivery="true"`),
			"grow without limit", "danger long-wait, danger no-cap, danger unlimited-retries"},
		"Camel's pattern ignores the cap": {camelXML(`maximumRedeliveries="3" ` +
			`delayPattern="2:1000;3:7200000;4:99999999"`), "up to 2 hours", "danger blocks-consumer, danger long-wait"},
		"Camel disabled": {camelXML(`maximumRedeliveries="-1" disableRedelivery="true"`),
			"Does not retry.", ""},
		"a multiplier alone is no growth in XML": {camelXML(`maximumRedeliveries="9" backOffMultiplier="9"`),
			"up to 1 second", ""},
		"in Java it is": {route("onException(E.class).maximumRedeliveries(4).redeliveryDelay(8000)" +
			".backOffMultiplier(20).maximumRedeliveryDelay(99000000);"),
			"up to 17.8 hours", "danger blocks-consumer, danger long-wait"},
		"the worse version is named": {route("errorHandler(defaultErrorHandler().maximumRedeliveries(2)" +
			".backOffMultiplier(3));"), "4 seconds in all. That is on Camel 3", ""},
		"Qpid JMS": {files{"a.properties": "url=amqps://mq?jms.redeliveryPolicy.maxRedeliveries=4"},
			"4 times, with no wait", ""},
		"Qpid JMS for ever": {files{"run.sh": "URL='failover:(amqp://a,amqp://b)?jms.clientID=c&" +
			"jms.redeliveryPolicy.maxRedeliveries=-2'"}, "for ever", "danger unlimited-retries"},
		"Mule": {files{"m.xml": `<jms:active-mq-connection><jms:factory-configuration maxRedelivery="2" ` +
			`redeliveryDelay="9000"/></jms:active-mq-connection>`}, "2 times, waiting up to 9 seconds", ""},
		"a template's own value": {files{"broker.xml.erb": `<address-setting match="a">` +
			`<max-delivery-attempts><%= @tries %></max-delivery-attempts></address-setting>`},
			"an unknown number", "unknown unresolved"},
		"retryWhile": {route(`onException(E.class).maximumRedeliveries(0).retryWhile(simple("x"));`),
			"an unknown number of times", "unknown unresolved"},
		"async frees the thread": {route(`onException(E.class).maximumRedeliveries(1).delayPattern("0:600000")` +
			`.asyncDelayedRedelivery();`), "10 minutes", ""},
		"unless transacted": {route(`onException(E.class).maximumRedeliveries(1).delayPattern("0:600000")` +
			`.asyncDelayedRedelivery(); from("jms:a?transacted=true");`), "10 minutes", "danger blocks-consumer"},
		"as good as unlimited": {route("onException(E.class).maximumRedeliveries(Integer.MAX_VALUE);"),
			"for ever", "danger unlimited-retries"},
		"a run-time value": {route("onException(E.class).maximumRedeliveries(load());"),
			"an unknown number", "unknown unresolved"},
		"a changing variable": {route("int n = 1; if (x) n = -1; " +
			"onException(E.class).maximumRedeliveries(n);"), "an unknown number", "unknown unresolved"},
		"constants in a circle": {route("int a = b + b; int b = a + a; " +
			"onException(E.class).maximumRedeliveries(a);"), "an unknown number", "unknown unresolved"},
		"placeholders in a circle": {files{"c.xml": camelXML(`maximumRedeliveries="{{a}}"`)["camel.xml"],
			"a.properties": "a=${a}${a}"}, "an unknown number", "unknown unresolved"},
		"an unfilled placeholder": {camelXML(`maximumRedeliveries="-1" redeliveryDelay="{{wait}}"`),
			"for ever, with unknown waits", "danger unlimited-retries, unknown unresolved"},
		"an empty value": {files{"r.yaml": "- onException:\n    redeliveryPolicy:\n      " +
			"maximumRedeliveries:"}, "an unknown number", "unknown unresolved"},
		"keys bound to a Classic policy": {files{"a.yml": "jms.redelivery: {initial-redelivery-delay: 5, " +
			"maximum-redeliveries: -1}"}, "for ever", "danger unlimited-retries"},
		"a long sum": {camelXML(`maximumRedeliveries="864000"`), "10 days in all", ""},
		"another repository's value": {files{"a/.git/HEAD": "",
			"a/c.xml": camelXML(`maximumRedeliveries="{{n:2}}"`)["camel.xml"], "b/a.properties": "n=-1"}, "2 times",
			""},
		"capped by the method's caller": {classic("private RedeliveryPolicy base() { RedeliveryPolicy p = new " +
			"RedeliveryPolicy(); p.setUseExponentialBackOff(true); return p; " +
			"}\nvoid f() { base().setMaximumRedeliveryDelay(9000); }"), "up to 9 seconds", ""},
		"an ambiguous number": {camelXML(`maximumRedeliveries="1" redeliveryDelay="1,500"`),
			"unknown waits", "unknown unresolved"},
		"a policy declared elsewhere": {files{"c.xml": `<onException redeliveryPolicyRef="p"/>`},
			"an unknown number", "unknown unresolved"},
		"the intake, changed": {route(`errorHandler(deadLetterChannel("jms:queue:RETRY.a")` +
			`.useOriginalBody());`), "Does not retry.", "danger original-message"},
		"the intake, original": {route(`errorHandler(deadLetterChannel("jms:queue:RETRY.a")` +
			`.useOriginalMessage());`), "Does not retry.", ""},
		"another dead-letter channel": {files{"c.xml": `<errorHandler type="DeadLetterChannel" ` +
			`deadLetterUri="jms:failed"/>`}, "Does not retry.", "warning original-message"},
		"a channel in YAML": {files{"c.yaml": "- error-handler:\n    dead-letter-channel:\n      " +
			"dead-letter-uri: jms:RETRY.a"}, "Does not retry.", "danger original-message"},
		"Classic's defaults": {brokerURL("useExponentialBackOff=true"),
			"6 times, waiting up to 52.1 minutes", "danger blocks-consumer, warning no-cap"},
		"Classic's tenth wait": {brokerURL("useExponentialBackOff=true maximumRedeliveries=10"), "22.6 days",
			"danger blocks-consumer, danger long-wait, danger no-cap"},
		"Classic never caps the first": {brokerURL("initialRedeliveryDelay=120000 useExponentialBackOff=true " +
			"maximumRedeliveryDelay=5000"), "up to 2 minutes", "warning blocks-consumer"},
		"Classic's -2 is no retry": {brokerURL("maximumRedeliveries=-2"), "Does not retry.", ""},
		"a shell default":          {brokerURL("maximumRedeliveries=${N:-3}"), "3 times", ""},
		"a non-blocking client": {brokerURL("redeliveryDelay=600000&jms.nonBlockingRedelivery=true"),
			"10 minutes", ""},
		"inside failover": {files{"a.env": "URL=failover:(tcp://a?" + tenHourOptions + ",tcp://b)"},
			"unknown", "warning inside-failover"},
		"Artemis counts the delivery": {artemis(`match="a" redelivery-delay="0"`), "9 times, with no wait", ""},
		"Artemis caps at ten delays": {artemis(`match="a" redelivery-delay="1000" redelivery-delay-multiplier="3"`),
			"up to 10 seconds", ""},
		"Artemis 0 is for ever": {artemis(`match="a" max-delivery-attempts="0"`), "for ever",
			"danger unlimited-retries"},
		"as an intake should be": {artemis(`match="RETRY.#" max-delivery-attempts="-1"`), "for ever", ""},
		"keys that nothing reads": {files{"a.yml": "retry: " + tenHourYAML}, "unknown",
			"danger long-wait, danger unlimited-retries, unknown unknown-product, warning extra-zero"},
	} {
		t.Run(name, func(t *testing.T) {
			report := run(t, c.files)
			if len(report.Policies) != 1 || !strings.Contains(report.Policies[0].WorstCase, c.says) ||
				verdicts(report) != c.verdicts {
				t.Errorf("want %q with [%s], got %+v", c.says, c.verdicts, report)
			}
		})
	}
}

func TestOnExceptionRefinesTheHandlerOfEachRoute(t *testing.T) {
	for name, project := range map[string]files{
		"XML": {"c.xml": `<camelContext errorHandlerRef="quick">
			<errorHandler id="quick"><redeliveryPolicy redeliveryDelay="2000"/></errorHandler>
			<errorHandler id="slow"><redeliveryPolicy redeliveryDelay="30000"/></errorHandler>
			<onException><redeliveryPolicy maximumRedeliveries="1"/></onException>
			<route><from uri="jms:a"/></route><route errorHandlerRef="slow"><from uri="jms:b"/></route>
			</camelContext>`},
		"YAML": {"c.yaml": `
- errorHandler: {defaultErrorHandler: {redeliveryPolicy: {redeliveryDelay: 2000}}}
- onException: {redeliveryPolicy: {maximumRedeliveries: 1}}
- from: {uri: "jms:a"}
- route:
    errorHandler: {defaultErrorHandler: {redeliveryPolicy: {redeliveryDelay: 30000}}}
    from: {uri: "jms:b"}`},
	} {
		t.Run(name, func(t *testing.T) {
			var waits []int64
			for _, p := range run(t, project).Policies {
				if *p.Retries > 0 {
					waits = append(waits, *p.LongestWaitMS)
				}
			}
			if !slices.Equal(waits, []int64{2000, 30000}) {
				t.Errorf("waits: %v", waits)
			}
		})
	}
}

// The products make each wait from the one before. The closed forms must agree with doing the same.
func TestFormulasMatchStepByStep(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(values ...float64) float64 { return rapid.SampledFrom(values).Draw(t, "value") }
		first, fixed, factor := pick(0, 500, 90_000), pick(0, 1000, 70_000), pick(1, 2, 5)
		limit, spread := pick(-1, 0, 2000, 600_000), pick(1, 1.25)
		r := &valueReader{map[model.Role]resolved{}, map[model.Role]string{}, map[model.Role]string{}}
		for role, value := range map[model.Role]float64{model.Count: 12, model.InitialDelay: first, model.Delay: fixed,
			model.BackOff: 1, model.Multiplier: factor, model.MaxDelay: limit,
			model.UseJitter: 1, model.JitterFactor: spread - 1} {
			r.resolved[role] = resolved{Value: model.Value{Text: model.FormatNumber(value)}}
		}
		next := map[model.Product]func(previous float64, retry int) float64{
			model.Camel: func(previous float64, _ int) float64 {
				wait := previous * factor * spread
				if previous == 0 {
					wait = fixed * spread
				}
				if limit > 0 {
					return min(wait, limit)
				}
				return wait
			},
			model.ClassicClient: func(previous float64, retry int) float64 {
				switch {
				case retry == 1:
					return first
				case previous == 0 || factor == 1:
					return fixed * spread
				case limit != -1 && previous*factor > limit:
					return max(limit, fixed) * spread
				}
				return previous * factor * spread
			},
		}
		for product, step := range next {
			s := scheduleOf(product, r)
			var wait, longest, total float64
			for retry := 1; retry <= 12; retry++ {
				wait = step(wait, retry)
				longest, total = max(longest, wait), total+wait
			}
			if got, _ := s.longest(); math.Abs(got-longest) > 1 || math.Abs(s.total()-total) > 12 {
				t.Fatalf("%s: longest %v and total %v, want %v and %v", product, got, s.total(), longest, total)
			}
		}
	})
}
