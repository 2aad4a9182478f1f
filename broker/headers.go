package broker

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// The headers that redeliver reads and writes. They are letters only, so that they are valid JMS
// names and pass through Camel unchanged.
const (
	OriginalQueue     = "OriginalQueue"
	OriginalMessageID = "OriginalMessageId"

	RetryAttempt      = "RetryAttempt"
	RetryFirstFailure = "RetryFirstFailure"
	RetryCause        = "RetryCause"
	RetryAfter        = "RetryAfter"

	DeadLetterReason  = "DeadLetterReason"
	DeadLetterCause   = "DeadLetterCause"
	DeadLetterRetries = "DeadLetterRetries"
	DeadLetterTime    = "DeadLetterTime"
)

var ownHeaders = []string{
	OriginalQueue, OriginalMessageID, RetryAttempt, RetryFirstFailure,
	DeadLetterReason, DeadLetterCause, DeadLetterRetries, DeadLetterTime,
}

const idPrefix = "ID:redeliver-"

// maxCauseBytes keeps a stack trace within the header line that Classic reads over STOMP.
const maxCauseBytes = 2000

// ResetHistory clears a message's retry and dead-letter history, and names it as one of queue's.
// It keeps the OriginalMessageId that the message already has for that queue.
func (m *Message) ResetHistory(queue string) {
	id := ""
	if m.hasHistoryIn(queue) {
		id = m.Properties.Get(OriginalMessageID).Plain()
	}
	// On Artemis a route copies an id of ours to all that it sends on, so that one names no single message.
	if id == "" && !strings.HasPrefix(m.ID, idPrefix) {
		id = m.ID
	}
	if id == "" {
		id = m.derivedID()
	}
	m.Properties.Delete(ownHeaders...)
	m.Properties.Set(OriginalQueue, StringValue(queue))
	m.Properties.Set(OriginalMessageID, StringValue(id))
}

// hasHistoryIn reports whether our headers tell of the message's time in queue. Camel forwards headers, so those that
// name another queue do not. A consumer that builds its failure anew may copy RetryAttempt and leave out the queue.
func (m *Message) hasHistoryIn(queue string) bool {
	named := m.Properties.Get(OriginalQueue).Plain()
	return named == queue || named == "" && m.Properties.Get(RetryAttempt).Present()
}

// derivedID is the same on each delivery of a message that Artemis has numbered. Without a number it is random:
// content alone would give two equal orders one id, and a consumer would drop the second.
func (m *Message) derivedID() string {
	number := cmp.Or(m.Number, m.FormerNumber)
	if number == "" {
		return NewID()
	}
	// Numbers repeat between brokers, and a route may copy a former one.
	hash := sha256.New()
	fmt.Fprintln(hash, number, Millis(m.Timestamp))
	hash.Write(m.Body.Data)
	return fmt.Sprintf("%s%X", idPrefix, hash.Sum(nil)[:16])
}

// NewID returns a message id that no other message has.
func NewID() string { return idPrefix + rand.Text() }

// FitCause makes a failure's cause safe to send as a header over either protocol.
func FitCause(cause string) string {
	cause = cause[:min(len(cause), maxCauseBytes)]
	return strings.ToValidUTF8(strings.ReplaceAll(cause, "\x00", ""), "")
}

// RetriesIn counts the message's retries in queue.
func (m *Message) RetriesIn(queue string) (retries int, counted bool, err error) {
	attempt := m.Properties.Get(RetryAttempt)
	if !attempt.Present() || !m.hasHistoryIn(queue) {
		return 0, false, nil
	}
	retries, err = strconv.Atoi(attempt.Plain())
	if err != nil || retries < 0 || retries >= math.MaxInt32 {
		return 0, true, fmt.Errorf("%s is %.40q, which is not a count", RetryAttempt, attempt.Plain())
	}
	return retries, true, nil
}
