package audit

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"redeliver/redelivery/audit/java"
)

func TestFindingsPointAtTheSetting(t *testing.T) {
	for name, project := range map[string]files{
		"XML": {"c.xml": "<onException>\n<redeliveryPolicy redeliveryDelay='1'\n " +
			"maximumRedeliveries='-1'/></onException>"},
		"Java":        {"R.java": "class R { /* a\n*/ void f() { onException(E.class)\n.maximumRedeliveries(-1); }}"},
		"YAML":        {"r.yaml": "- onException:\r\n    redeliveryPolicy:\r\n      maximumRedeliveries: -1"},
		"URL":         {"Dockerfile": "# a\n\nENV URL=tcp://a?jms.redeliveryPolicy.maximumRedeliveries=-1"},
		"placeholder": {"c.xml": camelXML(`maximumRedeliveries="{{n}}"`)["camel.xml"], "a.properties": "a=\\\n1\nn=-1"},
	} {
		t.Run(name, func(t *testing.T) {
			if found := findings(run(t, project)); len(found) != 1 || found[0].Line != 3 {
				t.Errorf("want one finding at line 3, got %+v", found)
			}
		})
	}
}

func TestEveryProfileAndBranchIsJudged(t *testing.T) {
	handler := camelXML(`maximumRedeliveries="{{n}}"`)["camel.xml"]
	for name, project := range map[string]files{
		"Spring":  {"c.xml": handler, "application.properties": "n=3", "application-prod.yml": "n: -1"},
		"Quarkus": {"c.xml": handler, "application.properties": "n=3\n%prod.n=-1"},
		"if": classic("void f(RedeliveryPolicy p) { if (x) p.setMaximumRedeliveries(-1); " +
			"else p.setMaximumRedeliveries(3); }"),
	} {
		t.Run(name, func(t *testing.T) {
			if report := run(t, project); len(report.Policies) != 2 || verdicts(report) != "danger unlimited-retries" {
				t.Errorf("%+v", report)
			}
		})
	}
}

func TestPlaceholdersComeFromTheFilesOwnModule(t *testing.T) {
	project := files{
		"a/src/main/java/build/R.java": route(
			`onException(E.class).maximumRedeliveries("{{n}}");`)["Routes.java"],
		"a/src/main/resources/application.properties": "n=3",
		"b/src/main/resources/application.properties": "n=-1",
	}
	for _, path := range []string{".", "a/src/main/java", "a/src/main/java/build/R.java"} {
		if report := run(t, project, path, path); len(report.Policies) != 1 ||
			!strings.HasPrefix(report.Policies[0].WorstCase, "Retries 3 times") {
			t.Errorf("%s: %+v", path, report)
		}
	}
}

func TestUnreadableFilesAreReported(t *testing.T) {
	for cause, project := range map[string]files{
		"not valid XML":  {"c.xml": "<redeliveryPolicy>"},
		"not valid YAML": {"c.yaml": "redeliveryPolicy: [1"},
		"template":       {"c.yaml": "redeliveryPolicy:\n  maximumRedeliveries: {{ .Values.retries }}"},
		"never closed":   {"A.java": "class A { RedeliveryPolicy p; /*"},
		"closes nothing": {"A.java": "class A { RedeliveryPolicy p; }}"},
		"levels deep":    {"c.yaml": "redeliveryPolicy: " + strings.Repeat("[", 1000) + strings.Repeat("]", 1000)},
		"NUL":            {"c.xml": "<\x00a\x00"},
		"16 MiB":         {"c.xml": strings.Repeat(" ", maxFileBytes+1)},
		"YAML: ": {"c.xml": camelXML(`maximumRedeliveries="{{n:3}}"`)["camel.xml"],
			"application.yml": "n: -1\nm: ["},
	} {
		t.Run(cause, func(t *testing.T) {
			if problems := run(t, project).Problems; len(problems) != 1 ||
				!strings.Contains(problems[0].Message, cause) {
				t.Errorf("%+v", problems)
			}
		})
	}
	t.Run("broken link", func(t *testing.T) {
		folder := t.TempDir()
		if err := os.Symlink("gone", folder+"/camel.xml"); err != nil {
			t.Fatal(err)
		}
		if problems := run(t, nil, folder).Problems; len(problems) != 1 {
			t.Errorf("%+v", problems)
		}
	})
}

func TestSettingsThatAreNotUnderstoodAreReported(t *testing.T) {
	const understood = "<onException><redeliveryPolicy maximumRedeliveries='1'/></onException>"
	for name, text := range map[string]string{
		"own-keys.yml":     "mailer:\n  maximumRedeliveries: -1",
		"own.properties":   "a=1\napp.redelivery-delay-ms=7200000",
		"env.yaml":         "env:\n- name: BROKER_MAX_DELIVERY_ATTEMPTS\n  value: '-1'",
		"beside.xml":       "<a>" + understood + "\n<mailer maximumRedeliveries='-1'/></a>",
		"before.xml":       "<a>\n<mailer maximumRedeliveries='-1'/>\n" + understood + "</a>",
		"subclass.xml":     "<bean class='a.Policy'>\n<property name='maximumRedeliveries' value='-1'/></bean>",
		"settings.json":    "{\n\"maxDeliveryAttempts\": -1}",
		"Dockerfile":       "FROM a\nENV MAX_REDELIVERIES -1",
		"wildfly.cli":      "batch\n/address-setting=#:write-attribute(name=max-delivery-attempts,value=-1)",
		"unclosed.sh":      "echo '<address-setting match=\"a\">'\necho '<redelivery-delay>9</redelivery-delay>'",
		"classic-name.env": "\nURL=amqp://mq?jms.redeliveryPolicy.maximumRedeliveries=0",
		"two-arms.xml.j2": "<address-setting match='a'>\n{% if a %}<redelivery-delay>7200000</redelivery-delay>" +
			"{% else %}<redelivery-delay>1</redelivery-delay>{% endif %}</address-setting>",
		"Builder.java":  "class A { void f() {\nRetry.builder().maximumRedeliveries(-1); }}",
		"Map.java":      "class A { void f() {\nsettings.put(\"redeliveryPolicy.maximumRedeliveries\", n); }}",
		"Text.java":     "class A { String xml =\n\"<max-delivery-attempts>-1</max-delivery-attempts>\"; }",
		"Bean.java":     "@ActivationConfigProperty(\npropertyName = \"maximumRedeliveries\", propertyValue = \"-1\")",
		"Listener.java": "class A { @JmsListener(destination = \"a\")\n@Retryable(maxAttempts = 99) void f() {} }",
		"Other.kt":      "fun f() {\nmailer.maximumRedeliveries = -1 }",
	} {
		t.Run(name, func(t *testing.T) {
			if problems := run(t, files{name: text}).Problems; len(problems) != 1 || problems[0].Line != 2 {
				t.Errorf("want one problem at line 2, got %+v", problems)
			}
		})
	}
}

func TestPasswordsAreNeverPrinted(t *testing.T) {
	url := "tcp://user:hunter2@mq:1?jms.password=hunter2&hunter2&" + tenHourOptions
	report := run(t, files{
		"a.sh": url, "broken.xml": `<a url="` + strings.Replace(url, "&hunter2", "&hunter2;", 1) + `"/>`,
		"broken.yaml": "a: [\"" + url,
		"alias.yaml":  "redeliveryPolicy: 1\npassword: *hunter2",
		"R.java": route(`errorHandler(deadLetterChannel("amqp://user:hunter2@mq").redeliveryDelay("` + url +
			`")); from("jms:a?password=hunter2");`)["Routes.java"],
	})
	printed, err := json.Marshal(report)
	if err != nil || report.Dangers == 0 || len(report.Problems) != 3 || strings.Contains(string(printed), "hunter2") {
		t.Errorf("%v %s", err, printed)
	}
}

// A file may be saved at any point of being typed.
func TestHalfWrittenFilesDoNotCrash(t *testing.T) {
	p := &project{}
	p.java = java.NewProject(readText, p.moduleOf)
	for _, name := range slices.Sorted(maps.Keys(tenHours)) {
		for path, text := range tenHours[name].files {
			for cut := range len(text) {
				for _, damaged := range []string{text[:cut], text[cut:], text[:cut] + text[cut+1:]} {
					found, _ := p.find(path, damaged)
					_, _ = p.mentions(path, damaged)
					for _, d := range found {
						if policies := newPropertyIndex(p).judge(d); len(policies) != 1 {
							t.Fatalf("%s: %d policies from %q", name, len(policies), damaged)
						}
					}
				}
			}
		}
	}
}
