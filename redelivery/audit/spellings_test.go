package audit

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"redeliver/redelivery/audit/model"
)

const (
	tenHourOptions = "jms.redeliveryPolicy.maximumRedeliveries=-1&" +
		"jms.redeliveryPolicy.useExponentialBackOff=true&jms.redeliveryPolicy.maximumRedeliveryDelay=36000000"
	tenHourAttributes = `maximumRedeliveries="-1" useExponentialBackOff="true" maximumRedeliveryDelay="36000000"`
	tenHourProperties = `<property name="maximumRedeliveries" value="-1"/>
<property name="useExponentialBackOff"><value>true</value></property>
<property name="maximumRedeliveryDelay" value="#{10 * 60 * 60 * 1000}"/>`
	tenHourSetters = "p.setMaximumRedeliveries(-1);\np.setUseExponentialBackOff(true);\n" +
		"p.setMaximumRedeliveryDelay(36_000_000L);"
	tenHourPlugin = `<redeliveryPlugin><redeliveryPolicy ` + tenHourAttributes + `/></redeliveryPlugin>`
	tenHourYAML   = "{maximumRedeliveries: -1, useExponentialBackOff: true, maximumRedeliveryDelay: 36000000}"
)

// tenHours says the same thing in every spelling: for ever, growing to ten hours.
var tenHours = map[string]struct {
	product model.Product
	files   files
}{
	"Camel XML": {model.Camel, camelXML(tenHourAttributes)},
	"Camel XML, durations and case": {model.Camel,
		camelXML(`MaximumRedeliveries=" -1 " useExponentialBackoff="TRUE" maximumRedeliveryDelay="9h 60m"`)},
	"Camel XML, profile": {model.Camel, files{"c.xml": `<c xmlns:c="x"><c:redeliveryPolicyProfile id="p" ` +
		tenHourAttributes + `/><onException redeliveryPolicyRef="p"/></c>`}},
	"Camel XML, profile over its own": {model.Camel, files{"c.xml": `<c><redeliveryPolicyProfile id="p" ` +
		tenHourAttributes + `/><onException redeliveryPolicyRef="p"><redeliveryPolicy maximumRedeliveries="1"/>` +
		`</onException></c>`}},
	"Camel XML, inherited": {model.Camel,
		files{"c.xml": `<camelContext errorHandlerRef="h"><errorHandler id="h">` +
			`<redeliveryPolicy useExponentialBackOff="true" maximumRedeliveryDelay="36000000"/></errorHandler>` +
			`<onException><redeliveryPolicy maximumRedeliveries="-1"/></onException></camelContext>`}},
	"Camel bean": {model.Camel,
		files{"c.xml": `<bean class="org.apache.camel.processor.errorhandler.RedeliveryPolicy">` + tenHourProperties +
			`</bean>`}},
	"Camel bean in a builder": {model.Camel,
		files{"c.xml": `<bean class="org.apache.camel.builder.DefaultErrorHandlerBuilder">` +
			`<property name="redeliveryPolicy">` +
			`<bean class="org.apache.camel.processor.RedeliveryPolicy">` + tenHourProperties +
			`</bean></property></bean>`}},
	"Camel YAML": {model.Camel,
		files{"r.yaml": "- errorHandler:\n    defaultErrorHandler:\n      redeliveryPolicy: " + tenHourYAML}},
	"Camel YAML, kebab-case": {model.Camel, files{"r.YML": "- on-exception:\n    redelivery-policy:\n      " +
		"maximum-redeliveries: '-1' # always\n      use-exponential-back-off: True\n      maximum-redelivery-delay: " +
		"\"36000000\"\n"}},
	"Camel YAML, anchor": {model.Camel, files{"r.yaml": "- shared: &slow {useExponentialBackOff: true, " +
		"maximumRedeliveryDelay: 10h}\n- onException:\n    redeliveryPolicy:\n      <<: " +
		"*slow\n      maximumRedeliveries: -1\n"}},
	"Camel YAML, bean": {model.Camel, files{"r.yaml": "- beans:\n  - name: p\n    type: " +
		"org.apache.camel.processor.errorhandler.RedeliveryPolicy\n    properties: " + tenHourYAML}},
	"Camel K pipe": {model.Camel, files{"p.yaml": "apiVersion: " +
		"camel.apache.org/v1\nspec:\n  errorHandler:\n    log:\n      parameters: " + tenHourYAML}},
	"Camel properties": {model.Camel,
		files{"application.properties": "camel.errorHandler.maximumRedeliveries=-1\n" +
			"camel.errorHandler.use-exponential-back-off : true\n" +
			"camel.errorHandler.maximumRedeliveryDelay = \\\n  36000000\n"}},
	"Camel Java": {model.Camel,
		route("errorHandler(defaultErrorHandler()\n.maximumRedeliveries(-1) // " +
			"always\n.useExponentialBackOff().maximumRedeliveryDelay(10 * 60 * 60 * 1000));")},
	"Camel Java, inherited": {model.Camel,
		route("onException(E.class).maximumRedeliveries(-1);\n" +
			"errorHandler(defaultErrorHandler().useExponentialBackOff()" +
			".maximumRedeliveryDelay(TimeUnit.HOURS.toMillis(10)));")},
	"Camel Java, variable": {model.Camel, route("var h = defaultErrorHandler();\nfinal long hour = 59 * " +
		"60_000 + 60_000;\nh.maximumRedeliveries(-1).useExponentialBackOff();\nh.maximumRedeliveryDelay((long) 10 * " +
		"hour);")},
	"Camel Java, policy object": {model.Camel, route("errorHandler(defaultErrorHandler().redeliveryPolicy(new " +
		"org.apache.camel.processor.RedeliveryPolicy().maximumRedeliveries(-1).backOffMultiplier(2)" +
		".maximumRedeliveryDelay(Duration.ofHours(10).toMillis())));")},
	"placeholders with defaults": {model.Camel,
		camelXML(`maximumRedeliveries="{{n:-1}}" useExponentialBackOff="${grow:true}" ` +
			`maximumRedeliveryDelay="${cap:${other:36000000}}"`)},
	"placeholders from files": {model.Camel,
		files{"src/main/resources/camel/c.xml": camelXML(`maximumRedeliveries="{{retry.maximumRedeliveries}}" ` +
			`useExponentialBackOff="{{retry.useExponentialBackOff}}" ` +
			`maximumRedeliveryDelay="{{retry.maximumRedeliveryDelay:5}}"`)["camel.xml"],
			"src/main/resources/application.yml": "version: @project.version@\nretry: " + tenHourYAML,
			"src/test/resources/a.properties":    "retry.maximumRedeliveries=1"}},
	"URL in a script": {model.ClassicClient,
		files{"run.sh": "# start\njava -Durl=\"tcp://u:secret@mq:61616?" + tenHourOptions + "\" -jar app.jar"}},
	"URL in JSON": {model.ClassicClient,
		files{"c.json": `{"url":"tcp://mq:61616?` + strings.ReplaceAll(tenHourOptions, "&", `\u0026`) + `"}`}},
	"URL in properties": {model.ClassicClient,
		files{"a.properties": `url=failover\:(tcp\://a\:1?x=y,tcp\://b\:1)?` +
			strings.ReplaceAll(tenHourOptions, "&", "&\\\n   ")}},
	"URL as a default": {model.ClassicClient,
		files{"a.yml": "url: ${URL:tcp://mq:61616?" + tenHourOptions + "}"}},
	"URL folded in YAML": {model.ClassicClient,
		files{"a.yml": "url: >-\n  tcp://mq:61616?" + strings.ReplaceAll(tenHourOptions, "&", "&\n  ")}},
	"URL in XML": {model.ClassicClient,
		files{"a.xml": `<property name="brokerURL" value="tcp://mq:61616?` +
			strings.ReplaceAll(tenHourOptions, "&", "&amp;") + `"/>`}},
	"URL joined in Java": {model.ClassicClient, classic("static final int CAP = 10 * 3600000;\nString " +
		"url(String host) { String u = \"tcp://\" + host + \"?jms.redeliveryPolicy.maximumRedeliveryDelay=\" + " +
		"CAP\n+ \"&jms.redeliveryPolicy.maximumRedeliveries=-1\";\nu += " +
		"\"&jms.redeliveryPolicy.useExponentialBackOff=true\"; return u; }")},
	"URL options in a constant": {model.ClassicClient,
		classic(`String inner = "failover:(tcp://a?jms.redeliveryPolicy.redeliveryDelay=1)", options = "` +
			tenHourOptions + `";`)},
	"Classic bean": {model.ClassicClient,
		files{"b.xml": `<bean class="org.apache.activemq.RedeliveryPolicy">` + tenHourProperties + `</bean>`}},
	"Classic bean, nested path": {model.ClassicClient,
		files{"b.xml": `<bean class="org.apache.activemq.ActiveMQConnectionFactory">` +
			strings.ReplaceAll(tenHourProperties, `name="`, `name="redeliveryPolicy.`) + `</bean>`}},
	"Classic XBean": {model.ClassicClient,
		files{"b.xml": `<amq:connectionFactory><amq:redeliveryPolicy><amq:redeliveryPolicy ` + tenHourAttributes +
			`/></amq:redeliveryPolicy></amq:connectionFactory>`}},
	"Classic JNDI": {model.ClassicClient,
		files{"jndi.properties": "java.naming.factory.initial=" +
			"org.apache.activemq.jndi.ActiveMQInitialContextFactory\n" +
			strings.NewReplacer("jms.", "", "&", "\n").Replace(tenHourOptions)}},
	"Classic setters": {model.ClassicClient,
		classic("void f() { RedeliveryPolicy p = new RedeliveryPolicy();\n" + tenHourSetters + "}")},
	"Classic setters on a parameter": {model.ClassicClient,
		classic("void f(RedeliveryPolicy p) throws E {" + tenHourSetters + "}")},
	"Classic setters on a getter": {model.ClassicClient, classic("void f() {" +
		strings.ReplaceAll(tenHourSetters, "p.", "((Factory) cf).getRedeliveryPolicy().") + "}")},
	"Classic double braces": {model.ClassicClient,
		classic("Object p = new RedeliveryPolicy() {{" + strings.ReplaceAll(tenHourSetters, "p.", "") + "}};")},
	"Classic factory method": {model.ClassicClient, classic("void f() { RedeliveryPolicy p = base(); " +
		"p.setMaximumRedeliveries(RedeliveryPolicy.NO_MAXIMUM_REDELIVERIES); }\nRedeliveryPolicy base() { " +
		"RedeliveryPolicy b = new RedeliveryPolicy(); b.setUseExponentialBackOff(true); " +
		"b.setMaximumRedeliveryDelay(36000000); return b; }")},
	"Classic Kotlin": {model.ClassicClient,
		files{"Jms.kt": "import org.apache.activemq.RedeliveryPolicy\nfun f() {\nval p = " +
			"RedeliveryPolicy()\np.maximumRedeliveries = -1\np.isUseExponentialBackOff = " +
			"true\np.maximumRedeliveryDelay " +
			"= 36000000\n}"}},
	"Classic Kotlin apply": {model.ClassicClient,
		files{"Jms.kt": "import org.apache.activemq.RedeliveryPolicy\nfun f() = RedeliveryPolicy().apply " +
			"{\nmaximumRedeliveries = -1\nisUseExponentialBackOff = true\nmaximumRedeliveryDelay = 36000000\n}"}},
	"values from other classes": {model.ClassicClient, files{
		"Jms.java": "package a; import org.apache.activemq.*; import static b.Limits.CAP;\nclass Jms { Config " +
			"config; void f(@Value(\"${grow:true}\") boolean grow) { RedeliveryPolicy p = new RedeliveryPolicy(); " +
			"p.setMaximumRedeliveries(config.getRetries()); p.setUseExponentialBackOff(grow); " +
			"p.setMaximumRedeliveryDelay(CAP); }}",
		"Config.java": "package a; class Config extends Base {}",
		"Base.java": `package a; class Base { static final String KEY = "retries"; ` +
			`@Value("${" + KEY + ":5}") private int retries; }`,
		"b/Limits.java": "package b; interface Limits { long HOUR = 3600000, UNUSED = 1; long CAP = 10 * HOUR; }",
		"a.properties":  "retries=-1",
	}},
	"redeliveryPlugin": {model.ClassicPlugin,
		files{"activemq.xml": `<redeliveryPlugin><redeliveryPolicyMap><redeliveryPolicyMap><defaultEntry>` +
			`<redeliveryPolicy ` + tenHourAttributes + `/></defaultEntry></redeliveryPolicyMap>` +
			`</redeliveryPolicyMap></redeliveryPlugin>`}},
	"Artemis XML": {model.Artemis,
		addressSettings(`<address-setting match="#"><redelivery-delay>1000</redelivery-delay>` +
			`<max-redelivery-delay>36000000</max-redelivery-delay></address-setting>` +
			`<address-setting match="a.b"><max-delivery-attempts> -1 </max-delivery-attempts>` +
			`<redelivery-delay-multiplier>2.0</redelivery-delay-multiplier></address-setting>`)},
	"Artemis in WildFly": {model.Artemis,
		files{"standalone.xml": `<server><address-setting name="#" max-delivery-attempts="-1" ` +
			`redelivery-delay="1000" redelivery-multiplier="2" max-redelivery-delay="36000000"/></server>`}},
	"Artemis properties": {model.Artemis,
		files{"broker.properties": strings.ReplaceAll("@maxDeliveryAttempts=-1\n@redeliveryDelay=1000\n"+
			"@redeliveryMultiplier=2\n@maxRedeliveryDelay=36000000", "@", `addressSettings."a.#".`)}},
	"Artemis Java": {model.Artemis,
		files{"B.java": "import org.apache.activemq.artemis.core.settings.impl.AddressSettings;\nclass B { void f() " +
			"{ repo.addMatch(\"a\", new " +
			"AddressSettings().setMaxDeliveryAttempts(-1).setRedeliveryDelay(1000).setRedeliveryMultiplier(2)" +
			".setMaxRedeliveryDelay(36000000)); }}"}},
	"Artemis Java, getter": {model.Artemis, files{"B.java": "class B { void f() { " +
		"s.getAddressSettingsRepository().getMatch(\"a\").setMaxDeliveryAttempts(-1).setRedeliveryDelay(1000)" +
		".setRedeliveryMultiplier(2).setMaxRedeliveryDelay(36000000); }}"}},
	"Artemis operator": {model.Artemis, files{"cr.yaml": "spec:\n  addressSettings:\n    addressSetting:\n    - " +
		"{match: a, maxDeliveryAttempts: -1, redeliveryDelay: 1000, redeliveryDelayMultiplier: '2', " +
		"maxRedeliveryDelay: 36000000}"}},
	"in Terraform": {model.ClassicPlugin, files{"mq.tf": "# a <broker>\ndata = <<-EOT\n<broker a=\"${var.a}\">" +
		tenHourPlugin + "</broker>\nEOT\n"}},
	"in a quoted string": {model.ClassicPlugin,
		files{"setup.sh": `sed -i "s|<plugins>|&` + strings.ReplaceAll(tenHourPlugin, `"`, `\"`) + `|" a.xml`}},
	"in CloudFormation": {model.ClassicPlugin, files{"mq.yaml": "Data:\n  Fn::Base64: |\n    " + tenHourPlugin}},
	"in a template": {model.Artemis, files{"broker.xml.j2": "{% if a < b %}\n<address-setting match='#' " +
		"redelivery-delay='1000' max-redelivery-delay='36000000'/>\n{% endif %}\n<address-setting match='a'>\n" +
		"<max-delivery-attempts>-1</max-delivery-attempts>\n" +
		"<redelivery-delay-multiplier>2</redelivery-delay-multiplier></address-setting>"}},
	"in a ConfigMap": {model.Camel,
		files{"map.yaml": "data:\n  camel.xml: |\n    " + camelXML(tenHourAttributes)["camel.xml"] + "\n"}},
}

func TestTenHoursInEverySpelling(t *testing.T) {
	saves := map[string]func(string) string{
		"plain": func(text string) string { return text },
		"CRLF and a byte-order mark": func(text string) string {
			return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")
		},
		"UTF-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		},
	}
	for name, spelling := range tenHours {
		for how, save := range saves {
			t.Run(name+"/"+how, func(t *testing.T) {
				project := files{}
				for path, text := range spelling.files {
					project[path] = save(text)
				}
				report := run(t, project)
				var endless []Policy
				for _, p := range report.Policies {
					if p.Unlimited {
						endless = append(endless, p)
					}
				}
				if len(endless) != 1 || endless[0].Product != spelling.product || report.Unknowns > 0 ||
					len(report.Problems) > 0 {
					t.Fatalf("want one endless %s policy, got %+v", spelling.product, report)
				}
				said := map[string]string{}
				for _, f := range endless[0].Findings {
					said[f.Rule] = f.Message
				}
				if said["unlimited-retries"] == "" || !strings.Contains(said["long-wait"], "10 hours") ||
					!strings.Contains(said["extra-zero"], "mean 3600000 ") {
					t.Errorf("findings: %q", said)
				}
			})
		}
	}
}

func TestNoFalseAlarm(t *testing.T) {
	for name, project := range map[string]files{
		"XML comment": {"c.xml": "<a><!-- " + camelXML(tenHourAttributes)["camel.xml"] + " tcp://a?" +
			tenHourOptions + " --></a>"},
		"YAML comment": {"r.yaml": "a: 1 # tcp://a?" + tenHourOptions +
			"\n# - onException:\n#     redeliveryPolicy: " + tenHourYAML},
		"properties comment": {"a.properties": "#url=tcp://a?" + tenHourOptions +
			"\n  ! camel.x.maximumRedeliveries=-1"},
		"script comments": {"a.sh": "run # tcp://a?" + tenHourOptions, "a.bat": "REM tcp://a?" + tenHourOptions,
			"a.js": "/* a\n tcp://a?" + tenHourOptions + " */\nf();// tcp://a?" + tenHourOptions},
		"Java comments": route("// onException(E.class).maximumRedeliveries(-1);\n/* \"tcp://a?" +
			tenHourOptions + "\" */ char c = '\"';"),
		"Java string": route(`log("onException(E.class)` +
			`.maximumRedeliveries(-1) or jms.redeliveryPolicy.maximumRedeliveries=-1");`),
		"aggregation repository": route("var repo = new org.apache.camel.LevelDBAggregationRepository(); " +
			"repo.setMaximumRedeliveries(-1);"),
		"repository bean": {"c.xml": `<bean class="org.apache.camel.component.leveldb.` +
			`LevelDBAggregationRepository">` + tenHourProperties + `</bean>`},
		"repository properties": {"a.properties": "camel.beans.store=#class:" +
			"org.apache.camel.JdbcAggregationRepository\ncamel.beans.store.maximumRedeliveries=-1"},
		"reconnecting": {"a.sh": "# not for redelivery\n" +
			"URL=failover:(tcp://a)?useExponentialBackOff=true"},
		"another library's back-off": {"a.json": `{"useExponentialBackOff": true}`},
		"Java that declares or reads": {"A.java": `class A {
			@Value("${a.maxRedeliveries:3}") int maxRedeliveries = 1;
			void setMaxRedeliveries(int n) { this.maxRedeliveries = n; log(p.getNextRedeliveryDelay(0)); }
			String url = "failover:(tcp://a)?" + "useExponentialBackOff=true";
			String s = env.getProperty("a.maxRedeliveries", "3"); }`},
		"schema": {"crd.yaml": "addressSettings:\n  properties:\n    addressSetting:\n      " +
			"maxDeliveryAttempts: {type: integer}"},
		"documentation": {"README.md": "tcp://a?" + tenHourOptions},
		"output and VCS": {"target/c.xml": camelXML(tenHourAttributes)["camel.xml"],
			".git/x": "tcp://a?" + tenHourOptions},
		"binary":            {"a.jar": "PK\x00tcp://a?" + tenHourOptions},
		"unrelated, broken": {"a.xml": "<a><b></a>"},
	} {
		t.Run(name, func(t *testing.T) {
			if report := run(t, project); len(report.Policies)+len(report.Problems) > 0 {
				t.Errorf("%+v", report)
			}
		})
	}
}
