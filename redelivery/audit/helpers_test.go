package audit

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still change it
	os.Exit(m.Run())
}

type files map[string]string

// run audits a folder made of these files.
func run(t *testing.T, project files, paths ...string) Report {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range project {
		if err := os.MkdirAll(filepath.Dir(name), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if len(paths) == 0 {
		paths = []string{"."}
	}
	report, err := Run(t.Context(), paths)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func findings(report Report) []Finding {
	var all []Finding
	for _, p := range report.Policies {
		all = append(all, p.Findings...)
	}
	return all
}

// verdicts lists the findings as "severity rule", sorted.
func verdicts(report Report) string {
	var all []string
	for _, f := range findings(report) {
		all = append(all, string(f.Severity)+" "+f.Rule)
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

func route(body string) files {
	return files{"Routes.java": "import org.apache.camel.builder.RouteBuilder;\nclass Routes extends RouteBuilder " +
		"{\npublic void configure() {\n" + body + "\n}}"}
}

func classic(members string) files {
	return files{"Jms.java": "import org.apache.activemq.RedeliveryPolicy;\nclass Jms {\n" + members + "\n}"}
}

func camelXML(attributes string) files {
	return files{"camel.xml": `<errorHandler id="h"><redeliveryPolicy ` + attributes + `/></errorHandler>`}
}

func brokerURL(options string) files {
	return files{"run.sh": "URL='tcp://mq:61616?jms.redeliveryPolicy." +
		strings.ReplaceAll(options, " ", "&jms.redeliveryPolicy.") + "'"}
}

func addressSettings(settings string) files {
	return files{"broker.xml": "<core><address-settings>" + settings + "</address-settings></core>"}
}
