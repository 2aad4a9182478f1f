package broker

import (
	"errors"
	"fmt"
)

// ErrLogin means that the broker was reached and turned the credentials down.
var ErrLogin = errors.New("the broker refused the login; check broker.username and broker.password")

// ErrTooLarge is the Problem of a message past MaxMessageBytes or MaxProperties.
var ErrTooLarge = fmt.Errorf("it is over the limit of %d MiB or %d properties", MaxMessageBytes>>20, MaxProperties)

// ErrMustStay is the answer to an ack of a delivery that has a Problem.
var ErrMustStay = errors.New("a message that cannot be carried must stay on the broker")

// RefusedError is a live broker's no to a send or a subscription. Any other error from a send
// leaves open whether the message was stored.
type RefusedError struct {
	Queue  string
	Reason string
	// OneMessage means that the refusal says nothing of the queue's other messages.
	OneMessage bool
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("the broker refused queue %q: %s", e.Queue, e.Reason)
}

// UnsupportedError is a message that this protocol would not send unchanged. Nothing was sent.
type UnsupportedError struct{ Why error }

func (e *UnsupportedError) Error() string {
	return "cannot send the message unchanged: " + e.Why.Error()
}

// IsUnsupported reports whether err is an UnsupportedError.
func IsUnsupported(err error) bool {
	return err != nil && errors.As(err, new(*UnsupportedError))
}

// ExposedError is a queue that cannot be read without risk; see Capabilities.ReadingDeadLetters.
type ExposedError struct {
	Queue string
	Why   error
}

func (e *ExposedError) Error() string {
	return fmt.Sprintf("reading %s could make the broker delete a message that it fails to convert: %v. "+
		"Mend that, or give --management: then it matters only if the queue has such messages", e.Queue, e.Why)
}

// FailUnanswered gives err to every message that has no result of its own.
func FailUnanswered(results []error, err error) []error {
	for i := range results {
		if results[i] == nil {
			results[i] = err
		}
	}
	return results
}

// FirstFailure is the first of a send's results that the broker or the link is to blame for.
func FirstFailure(results []error) error {
	for _, err := range results {
		if err != nil && !IsUnsupported(err) {
			return err
		}
	}
	return nil
}
