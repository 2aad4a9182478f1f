package broker

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Failure is what a broker and a consumer wrote on a message about how it failed.
type Failure struct {
	// Origin is where the broker says the message was, if it says. It names a topic when FromTopic is set.
	Origin    string
	FromTopic bool
	Cause     string
	// RetryAfter is the wait that the consumer asked for.
	RetryAfter time.Duration
	// Expired and Duplicate mark what the broker set aside by itself: no consumer failed on it.
	Expired   bool
	Duplicate bool
}

// LiftFailure moves all that tells of past deliveries off a message that has just arrived.
func LiftFailure(m *Message, flavor Flavor) Failure {
	var failure Failure
	if flavor == Artemis {
		failure = artemisFailure(m)
	} else {
		failure = classicFailure(m)
	}
	failure.Cause = FitCause(cmp.Or(m.Properties.Take(RetryCause).Plain(), failure.Cause))
	seconds, err := strconv.ParseFloat(strings.TrimSpace(m.Properties.Take(RetryAfter).Plain()), 64)
	if err == nil && seconds > 0 {
		failure.RetryAfter = time.Duration(min(seconds, math.MaxInt32) * float64(time.Second))
	}
	m.strip(flavor)
	return failure
}

func classicFailure(m *Message) Failure {
	var failure Failure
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
	failure.Duplicate = IsDuplicateCause(cause)
	// After a rollback the client puts its whole redelivery policy ahead of the consumer's exception.
	if _, exception, found := strings.Cut(cause, ", cause:"); found && strings.HasPrefix(cause, "Delivery[") {
		cause = exception
	}
	if cause != "null" {
		failure.Cause = cause
	}
	return failure
}

// IsDuplicateCause recognises Classic's words for a second copy of a message that it has delivered already.
func IsDuplicateCause(cause string) bool {
	starts := []string{"duplicate from store", "duplicate paged in", "Suppressing duplicate delivery", "Duplicate delivery to"}
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(cause, start) })
}

// artemisFailure reads properties for a message born over Core, and annotations for one born over AMQP.
// A message can hold a stale set beside the fresh one; the broker's ids only grow, so the higher is fresh.
func artemisFailure(m *Message) Failure {
	mark := func(name string) string { return m.Properties.Get("_AMQ_" + name).Plain() }
	annotation := func(name string) string {
		name = "x-opt-" + strings.ReplaceAll(name, "_", "-")
		return cmp.Or(m.Extras.Get(name).Plain(), m.Properties.Get(annotationProperty+name).Plain())
	}
	markID, _ := strconv.ParseInt(mark("ORIG_MESSAGE_ID"), 10, 64)
	annotationID, _ := strconv.ParseInt(annotation("ORIG_MESSAGE_ID"), 10, 64)
	if annotationID > markID {
		mark = annotation
	}

	m.FormerNumber = mark("ORIG_MESSAGE_ID")

	const multicast = "0"
	// A message that was sent to address::queue has all of that for its address.
	address, _, _ := strings.Cut(mark("ORIG_ADDRESS"), "::")
	queue := mark("ORIG_QUEUE")
	failure := Failure{Origin: address, Expired: mark("ACTUAL_EXPIRY") != ""}
	if queue != "" && queue != address {
		failure.Origin = address + "::" + queue
	} else {
		failure.FromTopic = mark("ORIG_ROUTING_TYPE") == multicast
	}
	return failure
}
