package classic

import (
	"errors"
	"testing"

	"redeliver/broker"
	"redeliver/broker/check"
)

func TestAnExpiryThatCannotBePreventedIsUnsafe(t *testing.T) {
	_, err := ProbeExpiry(func(bool) (*broker.Message, error) { return &broker.Message{Expires: broker.TimeOf(1)}, nil })
	if !errors.As(err, new(*check.UnsafeError)) {
		t.Errorf("got %v", err)
	}
}
