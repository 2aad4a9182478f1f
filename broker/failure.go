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

const (
	// OriginalEncoding is the property in which a broker notes how a body was encoded when it came over AMQP.
	OriginalEncoding = "JMS_AMQP_ORIGINAL_ENCODING"
	// AnnotationPrefix starts the name under which a broker shows an AMQP annotation to other protocols.
	AnnotationPrefix = "JMS_AMQP_MA_"
)

// RedeliveryHeaders lists the headers that tell of a past delivery. Sent again, they would mark a clean message as
// redelivered, or misroute, delay or drop it. A trailing * matches any ending.
type RedeliveryHeaders []string

var camelHeaders = RedeliveryHeaders{
	"CamelRedelivered", "CamelRedeliveryCounter", "CamelRedeliveryMaxCounter", "CamelRedeliveryDelay",
	"CamelRedeliveryExhausted",
}

func (h RedeliveryHeaders) has(name string) bool {
	name = strings.TrimPrefix(name, AnnotationPrefix)
	return slices.ContainsFunc(h, func(header string) bool {
		prefix, open := strings.CutSuffix(header, "*")
		return name == header || open && strings.HasPrefix(name, prefix)
	})
}

// ExtractFailure adds the consumer's word to the broker's, and takes all that tells of past deliveries off a message
// that has just arrived.
func ExtractFailure(m *Message, failure Failure, brokerHeaders RedeliveryHeaders) Failure {
	failure.Cause = FitCause(cmp.Or(m.Properties.Take(RetryCause).Plain(), failure.Cause))
	seconds, err := strconv.ParseFloat(strings.TrimSpace(m.Properties.Take(RetryAfter).Plain()), 64)
	if err == nil && seconds > 0 {
		failure.RetryAfter = time.Duration(min(seconds, math.MaxInt32) * float64(time.Second))
	}
	if m.Properties.Get(OriginalEncoding).Text == "0" {
		m.Properties.Delete(OriginalEncoding)
	}
	listed := func(p Property) bool { return brokerHeaders.has(p.Name) || camelHeaders.has(p.Name) }
	m.Properties = slices.DeleteFunc(m.Properties, listed)
	m.Extras = slices.DeleteFunc(m.Extras, listed)
	return failure
}
