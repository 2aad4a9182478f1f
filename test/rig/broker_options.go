package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// BrokerOption changes how StartBroker sets a broker up.
type BrokerOption func(*brokerOptions)

type brokerOptions struct {
	jolokia, tls, fullSpeed bool
	users                   []User
	edits                   []func(kind Kind, xml string) string
}

// WithJolokia serves JMX over HTTP to AdminUser.
func WithJolokia() BrokerOption { return func(o *brokerOptions) { o.jolokia = true } }

// WithTLS adds connectors that demand a client certificate, and makes Jolokia demand one too.
func WithTLS() BrokerOption { return func(o *brokerOptions) { o.tls = true } }

// FullSpeed gives the broker and its judge the JVM's usual compiler and collector, for benchmarks.
func FullSpeed() BrokerOption { return func(o *brokerOptions) { o.fullSpeed = true } }

func edit(change func(kind Kind, xml string) string) BrokerOption {
	return func(o *brokerOptions) { o.edits = append(o.edits, change) }
}

// EditXML changes the broker's copy of its file from deploy/. An edit that changes nothing fails the test.
func EditXML(change func(xml string) string) BrokerOption {
	return edit(func(_ Kind, xml string) string { return change(xml) })
}

// ReplaceXML replaces each occurrence of a text in the broker's file.
func ReplaceXML(old, replacement string) BrokerOption {
	return EditXML(func(xml string) string { return strings.ReplaceAll(xml, old, replacement) })
}

// StockDeadLettering removes what deploy/ adds for dead letters and browsing: failures go to ActiveMQ.DLQ, or
// after 10 deliveries to Artemis's DLQ.
func StockDeadLettering() BrokerOption {
	added := regexp.MustCompile(`(?s)<destinationPolicy>.*</destinationPolicy>|<address-setting match="[^#].*?</address-setting>`)
	return EditXML(func(xml string) string { return added.ReplaceAllString(xml, "") })
}

// StockClassic has no policy, and one connector: OpenWire, with frames of up to 10 MiB.
func StockClassic() BrokerOption {
	added := regexp.MustCompile(`(?s)<destinationPolicy>.*</destinationPolicy>|<transportConnector name="(amqp|stomp|native)".*?/>`)
	return EditXML(func(xml string) string {
		return strings.Replace(added.ReplaceAllString(xml, ""), "maxFrameSize=104857600", "maxFrameSize=10485760", 1)
	})
}

// WithRedeliveryPlugin has Classic's own scheduler redeliver failures. The argument is the attributes of its
// redeliveryPolicy, such as `initialRedeliveryDelay="1000" redeliveryDelay="1000" maximumRedeliveries="3"`.
// The broker refuses delays under a second.
func WithRedeliveryPlugin(policy string) BrokerOption {
	return EditXML(func(xml string) string {
		xml = strings.Replace(xml, ` brokerName=`, ` schedulerSupport="true" brokerName=`, 1)
		return addPlugin(xml, `<redeliveryPlugin fallbackToDeadLetter="true" sendToDlqIfMaxRetriesExceeded="true">
			<redeliveryPolicyMap><redeliveryPolicyMap><defaultEntry><redeliveryPolicy `+policy+`/></defaultEntry></redeliveryPolicyMap></redeliveryPolicyMap>
		</redeliveryPlugin>`)
	})
}

// WithPlugin adds an element to Classic's plugins.
func WithPlugin(element string) BrokerOption {
	return EditXML(func(xml string) string { return addPlugin(xml, element) })
}

// WithQueueLimit makes a queue full at about this many bytes, and blocks its producers from then on.
// It serves for a target to send to: that queue's own failures are dead-lettered the stock way.
func WithQueueLimit(queue string, bytes int) BrokerOption {
	return edit(func(kind Kind, xml string) string {
		if kind == Artemis {
			return insertBefore(xml, "</address-settings>", fmt.Sprintf(`<address-setting match=%q>
				<max-size-bytes>%d</max-size-bytes><page-size-bytes>%d</page-size-bytes><address-full-policy>BLOCK</address-full-policy>
			</address-setting>`, queue, bytes, bytes/2))
		}
		// Only a cursor that keeps messages in memory lets a persistent queue reach its limit.
		return insertBefore(xml, "</policyEntries>", fmt.Sprintf(`<policyEntry queue=%q memoryLimit="%d">
			<pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy>
		</policyEntry>`, queue, bytes))
	})
}

func brokerXML(t TB, kind Kind, options brokerOptions) string {
	t.Helper()
	file := "deploy/classic/activemq.xml"
	if kind == Artemis {
		file = "deploy/artemis/broker.xml"
	}
	content, err := os.ReadFile(filepath.Join(Root(), file))
	must(t, err)
	xml := addConnectors(kind, string(content), options.tls)
	if kind == Artemis {
		// A nearly full disk under the tests must not block producers.
		xml = insertBefore(xml, "<acceptors>", "<max-disk-usage>-1</max-disk-usage>")
	}
	for i, change := range options.edits {
		edited := change(kind, xml)
		if edited == xml {
			t.Fatalf("edit %d changed nothing in %s", i+1, file)
		}
		xml = edited
	}
	return xml
}

func addConnectors(kind Kind, xml string, tls bool) string {
	if kind == Artemis {
		const secure = `sslEnabled=true;needClientAuth=true;keyStorePath=${javax.net.ssl.keyStore};keyStorePassword=changeit;` +
			`trustStorePath=${javax.net.ssl.trustStore};trustStorePassword=changeit`
		if tls {
			xml = insertBefore(xml, "</acceptors>", `
				<acceptor name="amqps">tcp://127.0.0.1:${amqps.port}?protocols=AMQP;`+secure+`</acceptor>
				<acceptor name="stomps">tcp://127.0.0.1:${stomps.port}?protocols=STOMP;`+secure+`</acceptor>`)
		}
		return xml
	}
	connectors := `<transportConnector name="native" uri="amqp://127.0.0.1:${native.port}"/>`
	if tls {
		connectors += `
			<transportConnector name="amqps" uri="amqp+ssl://127.0.0.1:${amqps.port}?transport.needClientAuth=true&amp;transport.transformer=jms"/>
			<transportConnector name="ssl" uri="nio+ssl://127.0.0.1:${ssl.port}?transport.needClientAuth=true"/>
			<transportConnector name="stomps" uri="stomp+ssl://127.0.0.1:${stomps.port}?transport.needClientAuth=true"/>`
	}
	return insertBefore(xml, "</transportConnectors>", connectors)
}

func addPlugin(xml, element string) string {
	if !strings.Contains(xml, "</plugins>") {
		xml = insertBefore(xml, "</broker>", "<plugins></plugins>")
	}
	return insertBefore(xml, "</plugins>", element)
}

func insertBefore(xml, tag, addition string) string {
	return strings.Replace(xml, tag, addition+"\n"+tag, 1)
}
