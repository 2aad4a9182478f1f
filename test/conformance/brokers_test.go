package conformance

import (
	"fmt"
	"strings"

	"redeliver/test/rig"
)

var (
	admin = rig.User{Name: rig.AdminUser, Password: rig.AdminPassword}
	// modest may send to no queue outside "open.".
	modest = rig.User{Name: "modest", Password: "modest-secret", Asks: true, Rights: map[string]rig.Right{"RETRY.>": rig.All, "DEAD.>": rig.All, "open.>": rig.Write}}
	// unasking may use every queue that it needs, but not ask Artemis about them.
	unasking = rig.User{Name: "unasking", Password: "unasking-secret", Rights: map[string]rig.Right{"RETRY.>": rig.All, "DEAD.>": rig.All, dropping + ">": rig.All}}
)

// The queues under these names are set up to be awkward. On Artemis the rig adds nothing to "unwired." ones.
const (
	blocking = "unwired.blocking." // full at queueLimit
	// These are Artemis's alone.
	refusing = "unwired.refusing." // full policy FAIL
	dropping = "unwired.dropping." // full policy DROP
	manual   = "unwired.manual."   // no queue is created on demand
	shared   = "unwired.shared."   // followed by a protocol; failures go to that protocol's shared intake
	firstRun = "unwired.first."    // the same, with intakes that hold failures before any sidecar runs
)

const queueLimit = 100_000

// brokerOptions add to deploy/'s set-up all that any test needs, so that one broker of a kind serves them all.
func brokerOptions(kind rig.Kind) []rig.BrokerOption {
	options := []rig.BrokerOption{rig.WithTLS(), rig.WithUsers(modest, unasking)}
	if kind != rig.Artemis {
		return append(options, rig.WithQueueLimit(blocking+">", queueLimit))
	}
	var settings, addresses strings.Builder
	for prefix, policy := range map[string]string{refusing: "FAIL", dropping: "DROP"} {
		fmt.Fprintf(&settings, `<address-setting match="%s#"><max-size-bytes>%d</max-size-bytes><page-size-bytes>%d</page-size-bytes>
			<address-full-policy>%s</address-full-policy></address-setting>`, prefix, queueLimit, queueLimit/2, policy)
	}
	fmt.Fprintf(&settings, `<address-setting match="%s#"><auto-create-queues>false</auto-create-queues></address-setting>`, manual)
	addresses.WriteString(`<address name="shop"><anycast><queue name="renamed.amqp"/><queue name="renamed.stomp"/></anycast></address>`)
	for _, protocol := range rig.Protocols(rig.Artemis) {
		fmt.Fprintf(&settings, `<address-setting match="%s%s.#"><dead-letter-address>RETRY.all.%[2]s</dead-letter-address>
			<max-delivery-attempts>1</max-delivery-attempts></address-setting>`, shared, protocol)
		fmt.Fprintf(&settings, `<address-setting match="%s%s.#"><dead-letter-address>RETRY.first.%[2]s</dead-letter-address>
			<max-delivery-attempts>1</max-delivery-attempts></address-setting>`, firstRun, protocol)
		fmt.Fprintf(&addresses, `<address name="RETRY.first.%s"><anycast><queue name="RETRY.first.%[1]s"/></anycast></address>`,
			protocol)
		fmt.Fprintf(&addresses, `<address name="%[1]s%[2]s"><anycast/></address>
			<address name="%[1]s%[2]s.filtered"><anycast><queue name="%[1]s%[2]s.filtered"><filter string="cents > 0"/></queue></anycast></address>
			<address name="RETRY.all.%[2]s"><anycast><queue name="RETRY.all.%[2]s"/></anycast></address>
			<address name="%[3]s%[2]s.news"><multicast><queue name="%[2]s-mail"/><queue name="%[2]s-archive"/></multicast></address>`, manual, protocol, shared)
	}
	return append(options, rig.WithQueueLimit(blocking+"#", queueLimit),
		rig.ReplaceXML("</address-settings>", settings.String()+"</address-settings>"),
		rig.ReplaceXML("</addresses>", addresses.String()+"</addresses>"))
}
