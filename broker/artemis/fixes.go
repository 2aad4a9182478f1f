package artemis

import (
	"fmt"
	"strings"

	"redeliver/broker"
	"redeliver/broker/check"
)

func (Dialect) Advice() broker.Advice {
	return broker.Advice{
		ManagementPath: "/console/jolokia",
		Consumers: "transacted=true, no maximumRedeliveries in Camel's error handler, " +
			"consumerWindowSize=0 on the broker URL, and let the exception escape the route",
		SendGuard: "the sidecar can ask whether a queue would drop a retry",
	}
}

var rightNames = map[broker.Right]string{broker.Read: "consume", broker.Write: "send"}

func (Dialect) Grant(queue string, rights ...broker.Right) string {
	permissions := []string{"createAddress", "createDurableQueue"}
	for _, right := range rights {
		permissions = append(permissions, rightNames[right])
	}
	var granted strings.Builder
	for _, permission := range permissions {
		fmt.Fprintf(&granted, "  <permission type=%q roles=\"amq,redeliver\"/>\n", permission)
	}
	return "<!-- Keep the roles that the address has now: this replaces any wider match. -->\n" +
		fmt.Sprintf("<security-setting match=\"%s\">\n%s</security-setting>", match(queue), granted.String())
}

func (Dialect) RouteFailures(_ broker.SetUp, names broker.QueueNames) string {
	return routeSettings(names.Work, names.Intake)
}

func routeSettings(address, intake string) string {
	return addressSetting(address, "dead-letter-address", intake, "max-delivery-attempts", "1")
}

// keepSettings make Artemis keep an address's messages until they are acknowledged.
func keepSettings(address string) string {
	return addressSetting(address, "max-delivery-attempts", "-1", "expiry-delay", "-1", "max-expiry-delay", "-1")
}

func addressSetting(pattern string, namesAndValues ...string) string {
	var settings strings.Builder
	for i := 0; i < len(namesAndValues); i += 2 {
		fmt.Fprintf(&settings, "  <%s>%s</%[1]s>\n", namesAndValues[i], check.InXML(namesAndValues[i+1]))
	}
	return fmt.Sprintf("<address-setting match=\"%s\">\n%s</address-setting>", match(pattern), settings.String())
}

func match(pattern string) string {
	return check.InXML(strings.ReplaceAll(broker.AddressOf(pattern), ">", "#"))
}

func declaration(queue string) string {
	return fmt.Sprintf(`<address name="%s"><anycast><queue name="%[1]s"/></anycast></address>`, check.InXML(queue))
}
