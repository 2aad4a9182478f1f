package classic

import (
	"fmt"
	"strings"

	"redeliver/broker"
	"redeliver/broker/check"
)

const (
	keepAll      = `processNonPersistent="true" enableAudit="false"`
	removePlugin = "Remove <redeliveryPlugin> from <plugins> in activemq.xml."
)

func (Dialect) Advice() broker.Advice {
	return broker.Advice{
		ManagementPath: "/api/jolokia",
		Consumers: "transacted=true, no maximumRedeliveries in Camel's error handler, and on the broker URL: " +
			"jms.redeliveryPolicy.maximumRedeliveries=0&jms.redeliveryPolicy.preDispatchCheck=false",
		HidesOriginOver: "AMQP",
		OwnIntakes: `Remove shared_intake, and give each queue an intake of its own in activemq.xml:
  <policyEntry queue=">">
    <deadLetterStrategy>
      <individualDeadLetterStrategy queuePrefix="RETRY." ` + keepAll + `/>
    </deadLetterStrategy>
  </policyEntry>
Or keep it, and use a tcp:// URL.`,
	}
}

var rightNames = map[broker.Right]string{broker.Read: "read", broker.Write: "write"}

func (Dialect) Grant(queue string, rights ...broker.Right) string {
	var granted strings.Builder
	for _, right := range rights {
		fmt.Fprintf(&granted, ` %s="redeliver"`, rightNames[right])
	}
	return fmt.Sprintf(`<authorizationEntry queue="%s"%s admin="redeliver"/>`, check.InXML(queue), granted.String())
}

func (Dialect) RouteFailures(setUp broker.SetUp, names broker.QueueNames) string {
	return strategyEntry(setUp, names.Work)
}

// strategyEntry is the policyEntry that sends a queue's failures to its intake.
func strategyEntry(setUp broker.SetUp, queue string) string {
	names := fmt.Sprintf(`queuePrefix="%s"`, check.InXML(setUp.IntakePrefix))
	if setUp.IntakeSuffix != "" {
		names += fmt.Sprintf(` queueSuffix="%s"`, check.InXML(setUp.IntakeSuffix))
	}
	strategy := fmt.Sprintf("<individualDeadLetterStrategy %s %s/>", names, keepAll)
	if setUp.SharedIntake != "" {
		strategy = fmt.Sprintf(`<sharedDeadLetterStrategy %s>
      <deadLetterQueue><queue physicalName="%s"/></deadLetterQueue>
    </sharedDeadLetterStrategy>`, keepAll, check.InXML(setUp.SharedIntake))
	}
	return fmt.Sprintf(
		`<!-- In activemq.xml, inside destinationPolicy, policyMap and policyEntries. docs/setup.md has the rest. -->
<policyEntry queue="%s">
  <deadLetterStrategy>
    %s
  </deadLetterStrategy>
</policyEntry>
%s`, check.InXML(queue), strategy, intakeEntries(setUp))
}

// intakeEntries are the policyEntry elements for the intakes themselves.
func intakeEntries(setUp broker.SetUp) string {
	intakes := setUp.Intakes
	if strings.HasSuffix(setUp.IntakePrefix, ".") && setUp.IntakeSuffix == "" {
		intakes = []string{setUp.IntakePrefix + ">"}
	}
	const entry = "\n" + `<policyEntry queue="%s" useCache="false" maxBrowsePageSize="1000000"/>`
	entries := "<!-- Where the intakes have a policyEntry already, add useCache to that one. -->"
	for _, intake := range intakes {
		entries += fmt.Sprintf(entry, check.InXML(intake))
	}
	return entries
}
