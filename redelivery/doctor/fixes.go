package doctor

import (
	"fmt"
	"strings"

	"redeliver/broker"
	"redeliver/broker/artemis"
	"redeliver/broker/classic"
	"redeliver/redelivery/policy"
)

var classicDialect, artemisDialect broker.Dialect = classic.Dialect{}, artemis.Dialect{}

var consumerFix = map[broker.Dialect]string{
	classicDialect: "transacted=true, no maximumRedeliveries in Camel's error handler, and on the broker URL: jms.redeliveryPolicy.maximumRedeliveries=0&jms.redeliveryPolicy.preDispatchCheck=false",
	artemisDialect: "transacted=true, no maximumRedeliveries in Camel's error handler, and let the exception escape the route",
}

var managementFix = map[broker.Dialect]string{
	classicDialect: "broker:\n  management: http://HOST:8161/api/jolokia",
	artemisDialect: "broker:\n  management: http://HOST:8161/console/jolokia",
}

// inXML escapes an attribute's or an element's text. It leaves >, which names hold and XML allows.
var inXML = strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;", "]]>", "]]&gt;").Replace

// right is a permission, as a verb and by each broker's name for it.
type right struct{ verb, classic, artemis string }

var (
	read  = right{"read", "read", "consume"}
	write = right{"send to", "write", "send"}
)

// grant gives the role `redeliver` rights on a queue, and the right to create it.
func (v *visit) grant(queue string, rights ...right) string {
	var granted strings.Builder
	if v.server.Dialect == classicDialect {
		for _, r := range rights {
			fmt.Fprintf(&granted, ` %s="redeliver"`, r.classic)
		}
		return fmt.Sprintf(`<authorizationEntry queue="%s"%s admin="redeliver"/>`, inXML(queue), granted.String())
	}
	permissions := []string{"createAddress", "createDurableQueue"}
	for _, r := range rights {
		permissions = append(permissions, r.artemis)
	}
	for _, permission := range permissions {
		fmt.Fprintf(&granted, "  <permission type=%q roles=\"amq,redeliver\"/>\n", permission)
	}
	return fmt.Sprintf("<!-- Keep the roles that the address has now: this replaces any wider match. -->\n<security-setting match=\"%s\">\n%s</security-setting>",
		artemisMatch(queue), granted.String())
}

// strategy is the Classic policyEntry that sends a queue's failures to its intake.
func (v *visit) strategy(queue string) string {
	const keepAll = `processNonPersistent="true" enableAudit="false"`
	layout := v.Rules.Layout
	prefix, suffix, _ := strings.Cut(layout.Intake, policy.Placeholder)
	names := fmt.Sprintf(`queuePrefix="%s"`, inXML(prefix))
	if suffix != "" {
		names += fmt.Sprintf(` queueSuffix="%s"`, inXML(suffix))
	}
	strategy := fmt.Sprintf("<individualDeadLetterStrategy %s %s/>", names, keepAll)
	if layout.SharedIntake != "" {
		strategy = fmt.Sprintf(`<sharedDeadLetterStrategy %s>
      <deadLetterQueue><queue physicalName="%s"/></deadLetterQueue>
    </sharedDeadLetterStrategy>`, keepAll, inXML(layout.SharedIntake))
	}
	const place = "<!-- In activemq.xml, inside destinationPolicy, policyMap and policyEntries. docs/setup.md has the rest. -->\n"
	return fmt.Sprintf(place+"<policyEntry queue=\"%s\">\n  <deadLetterStrategy>\n    %s\n  </deadLetterStrategy>\n</policyEntry>\n%s", inXML(queue), strategy, v.intakeEntry())
}

// intakeEntry is the Classic policyEntry for the intakes themselves.
func (v *visit) intakeEntry() string {
	intakes := v.Rules.Intakes()
	if all := v.Rules.Layout.IntakeOf(">"); strings.HasSuffix(all, ".>") {
		intakes = []string{all}
	}
	lines := []string{"<!-- Where the intakes have a policyEntry already, add useCache to that one. -->"}
	for _, intake := range intakes {
		lines = append(lines, fmt.Sprintf(`<policyEntry queue="%s" useCache="false" maxBrowsePageSize="1000000"/>`, inXML(intake)))
	}
	return strings.Join(lines, "\n")
}

func artemisMatch(pattern string) string {
	address, _, _ := strings.Cut(pattern, "::")
	return inXML(strings.ReplaceAll(address, ">", "#"))
}

func addressSetting(match string, namesAndValues ...string) string {
	var settings strings.Builder
	for i := 0; i < len(namesAndValues); i += 2 {
		fmt.Fprintf(&settings, "  <%s>%s</%[1]s>\n", namesAndValues[i], inXML(namesAndValues[i+1]))
	}
	return fmt.Sprintf("<address-setting match=\"%s\">\n%s</address-setting>", artemisMatch(match), settings.String())
}

// keepSettings make Artemis keep an address's messages until they are acknowledged.
func keepSettings(match string) string {
	return addressSetting(match, "max-delivery-attempts", "-1", "expiry-delay", "-1", "max-expiry-delay", "-1")
}

func declaration(queue string) string {
	return fmt.Sprintf(`<address name="%s"><anycast><queue name="%[1]s"/></anycast></address>`, inXML(queue))
}
