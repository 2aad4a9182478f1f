package brokertest

import (
	"testing"

	"redeliver/broker"
)

func TestTheMemoryBrokerKeepsTheContract(t *testing.T) {
	t.Run("able", func(t *testing.T) { Contract(t, New().Client(), "") })
	t.Run("limited", func(t *testing.T) {
		limited := New()
		limited.Capabilities = broker.Capabilities{HandBackMarks: true}
		Contract(t, limited.Client(), "")
	})
}
