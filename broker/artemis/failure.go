package artemis

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"redeliver/broker"
)

const (
	// NativeID is the property in which Artemis keeps the id of a message that came over AMQP.
	NativeID = "NATIVE_MESSAGE_ID"
	// TransactionPrefix starts the ids of our STOMP transactions. Artemis stores a SEND frame's headers as
	// properties, and this tells them from a user's.
	TransactionPrefix = "redeliver-"
)

var redeliveryHeaders = broker.RedeliveryHeaders{
	"_AMQ_ORIG_*", "x-opt-ORIG-*", "_AMQ_ACTUAL_EXPIRY", "x-opt-ACTUAL-EXPIRY",
	"_AMQ_DUPL_ID", "_AMQ_BRIDGE_DUP", "_AMQ_SCHED_DELIVERY", "AMQ_SCHEDULED_*", "x-opt-delivery-*",
	"_AMQ_ROUTING_TYPE", "x-opt-routing-type", "_AMQ_ROUTE_TO*", "_AMQ_ACK_ROUTE_TO*", "_AMQ_SCALEDOWN_TO*",
	"_AMQ_INGRESS_TIMESTAMP", "x-opt-ingress-time", "_AMQ_VALIDATED_USER", "_AMQ_LARGE_SIZE", "__AMQ_CID",
	"JMSXDeliveryCount", "__HDR_*", NativeID,
}

// ExtractFailure moves all that tells of past deliveries off a message that has just arrived.
func ExtractFailure(m *broker.Message) broker.Failure {
	const multicast = "0"
	header := freshHeaders(m)
	m.FormerNumber = header("ORIG_MESSAGE_ID")
	// A message that was sent to address::queue has all of that for its address.
	address, queue := broker.AddressOf(header("ORIG_ADDRESS")), header("ORIG_QUEUE")
	failure := broker.Failure{Origin: address, Expired: header("ACTUAL_EXPIRY") != ""}
	if queue != "" && queue != address {
		failure.Origin = address + "::" + queue
	} else {
		failure.FromTopic = header("ORIG_ROUTING_TYPE") == multicast
	}
	if strings.HasPrefix(m.Properties.Get("transaction").Plain(), TransactionPrefix) {
		m.Properties.Delete("transaction", "destination", "destination-type", "content-length")
	}
	return broker.ExtractFailure(m, failure, redeliveryHeaders)
}

// freshHeaders reads properties for a message born over Core, and annotations for one born over AMQP.
// A message can hold a stale set beside the fresh one; the broker's ids only grow, so the higher is fresh.
func freshHeaders(m *broker.Message) func(name string) string {
	property := func(name string) string { return m.Properties.Get("_AMQ_" + name).Plain() }
	annotation := func(name string) string {
		name = "x-opt-" + strings.ReplaceAll(name, "_", "-")
		return cmp.Or(m.Extras.Get(name).Plain(), m.Properties.Get(broker.AnnotationPrefix+name).Plain())
	}
	propertyID, _ := strconv.ParseInt(property("ORIG_MESSAGE_ID"), 10, 64)
	annotationID, _ := strconv.ParseInt(annotation("ORIG_MESSAGE_ID"), 10, 64)
	if annotationID > propertyID {
		return annotation
	}
	return property
}

// ExtractCompression takes off the mark of a compressed body, which Artemis inflates for other protocols.
// It fails for a BytesMessage of the wrong size: some versions cut it short, or do not inflate it.
func ExtractCompression(m *broker.Message) error {
	compressed := m.Properties.Take("_AMQ_LARGE_COMPRESSED").Text == "true"
	if compressed && m.Body.Kind == broker.BytesBody &&
		m.Properties.Get("_AMQ_LARGE_SIZE").Text != strconv.Itoa(len(m.Body.Data)) {
		return errors.New("it is a compressed BytesMessage, which Artemis has not inflated whole")
	}
	return nil
}
