package classic

import (
	"slices"
	"strings"

	"redeliver/broker"
)

var redeliveryHeaders = broker.RedeliveryHeaders{
	"dlqDeliveryFailureCause", "originalExpiration", "originalDeliveryMode", "original-destination",
	"JMSXDeliveryCount", "redeliveryDelay", "scheduledJobId", "AMQ_SCHEDULED_*", "x-opt-delivery-*",
}

// ExtractFailure moves all that tells of past deliveries off a message that has just arrived.
func ExtractFailure(m *broker.Message) broker.Failure {
	var failure broker.Failure
	origin := m.Properties.Get("original-destination").Plain()
	if queue, ok := strings.CutPrefix(origin, "/queue/"); ok {
		failure.Origin = queue
	} else if topic, ok := strings.CutPrefix(origin, "/topic/"); ok {
		failure.Origin, failure.FromTopic = topic, true
	}
	if m.Expires.IsZero() {
		m.Expires = m.Properties.Get("originalExpiration").Time()
	}

	cause := strings.TrimPrefix(m.Properties.Get("dlqDeliveryFailureCause").Plain(), "java.lang.Throwable: ")
	failure.Expired = strings.HasPrefix(cause, "Message Expired")
	failure.Duplicate = Dialect{}.IsDuplicateCause(cause)
	// After a rollback the client puts its whole redelivery policy ahead of the consumer's exception.
	if _, exception, found := strings.Cut(cause, ", cause:"); found && strings.HasPrefix(cause, "Delivery[") {
		cause = exception
	}
	if cause != "null" {
		failure.Cause = cause
	}
	return broker.ExtractFailure(m, failure, redeliveryHeaders)
}

var duplicateCauses = []string{
	"duplicate from store", "duplicate paged in", "Suppressing duplicate delivery", "Duplicate delivery to",
}

func (Dialect) IsDuplicateCause(cause string) bool {
	return slices.ContainsFunc(duplicateCauses, func(start string) bool { return strings.HasPrefix(cause, start) })
}
