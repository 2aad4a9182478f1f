package java

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"redeliver/redelivery/audit/model"
)

// find reads one of these files. Each folder is a module.
func find(files map[string]string, file string) ([]*model.Declaration, error) {
	project := NewProject(func(name string) (string, error) { return files[name], nil }, path.Dir)
	for name := range files {
		project.Add(name)
	}
	return project.Find(file, files[file])
}

// describe writes each declaration as its product, its queue and its values.
func describe(found []*model.Declaration) string {
	var all []string
	for _, d := range found {
		words := []string{fmt.Sprintf("%s(%s)", d.Product, d.Queue)}
		values := d.CamelValues(3, d.ErrorHandlers()[0])
		for _, role := range slices.Sorted(maps.Keys(values)) {
			words = append(words, values[role].Name+"="+values[role].Text)
		}
		all = append(all, strings.Join(words, " "))
	}
	return strings.Join(all, "; ")
}

func route(members, body string) string {
	return "import org.apache.camel.builder.RouteBuilder;\nclass Routes extends RouteBuilder {\n" +
		members + "\npublic void configure() {\n" + body + "\n}}"
}

func TestFindsDeclarations(t *testing.T) {
	const handler = "errorHandler(defaultErrorHandler().maximumRedeliveries(3));\n"
	for _, c := range []struct{ name, file, text, want string }{
		{"a route's queue", "Routes.java", route("", handler+`from("jms:queue:orders").to("log:x");`),
			"Camel(orders) maximumRedeliveries=3"},
		{"a clause refines the handler", "Routes.java", route("", handler+"onException(E.class).redeliveryDelay(9);"),
			"Camel() maximumRedeliveries=3; Camel() maximumRedeliveries=3 redeliveryDelay=9"},
		{"a comment", "Routes.java", route("", "// "+handler), ""},
		{"a string", "Routes.java", route("", `log("onException(E.class).redeliveryDelay(9)");`), ""},
		{"Kotlin's setter", "Jms.kt",
			"import org.apache.activemq.RedeliveryPolicy\nval p = RedeliveryPolicy()\np.maximumRedeliveries = 4",
			"ActiveMQ Classic client() maximumRedeliveries=4"},
		{"another library's class", "Jms.kt",
			"import com.example.RedeliveryPolicy\nval p = RedeliveryPolicy()\np.maximumRedeliveries = 4", ""},
		{"a URL in pieces", "Jms.java",
			`class Jms { int N = 7; String url = "tcp://mq?jms.redeliveryPolicy.maximumRedeliveries=" + N; }`,
			"ActiveMQ Classic client() maximumRedeliveries=7"},
	} {
		found, err := find(map[string]string{c.file: c.text}, c.file)
		if got := describe(found); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestEvaluatesArguments(t *testing.T) {
	const members = `static final long BASE = 2 * 1_000L; static final long LOOP = LOOP;
		@Value("${retry.delay:5}") long injected;`
	for argument, want := range map[string]string{
		"BASE":                             "2000",
		"TimeUnit.MINUTES.toMillis(2)":     "120000",
		"Duration.ofSeconds(3).toMillis()": "3000",
		"injected":                         "${retry.delay:5}",
		`Long.getLong("delay", 8)`:         "${delay:8}",
		"Limits.DELAY":                     "11",
		"compute(1)":                       unknown("compute").text,
		"LOOP":                             unknown("an expression").text,
	} {
		found, err := find(map[string]string{
			"a/Routes.java": route(members, "onException(E.class).redeliveryDelay("+argument+");"),
			"a/Limits.java": "class Limits { static final int DELAY = 11; }",
			"b/Limits.java": "class Limits { static final int DELAY = 22; }",
		}, "a/Routes.java")
		if got := describe(found); err != nil || got != "Camel() redeliveryDelay="+want {
			t.Errorf("%s: got %q, %v; want %q", argument, got, err, want)
		}
	}
}

func TestSyntaxErrorsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"class A {\n/* open":           "2: a comment or string is never closed",
		"class A {}\n\n}":              "3: this } closes nothing",
		"\nclass A {\n":                "2: this { is never closed",
		strings.Repeat("(", 1_000_000): "1: nested more than 500 levels deep",
	} {
		_, err := find(map[string]string{"A.java": text}, "A.java")
		syntax, _ := errors.AsType[model.SyntaxError](err)
		if got := fmt.Sprintf("%d: %v", syntax.Line, err); got != want {
			t.Errorf("%.20q: got %q, want %q", text, got, want)
		}
	}
}
