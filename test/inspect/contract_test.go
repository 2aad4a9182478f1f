package inspect

import (
	"testing"

	"redeliver/broker/brokertest"
	"redeliver/test/rig"
)

func TestEveryDriverKeepsTheContract(t *testing.T) {
	t.Parallel()
	for _, kind := range rig.Kinds {
		for _, protocol := range rig.Protocols {
			t.Run(string(kind)+"-"+protocol, func(t *testing.T) {
				t.Parallel()
				brokertest.Contract(t, rig.SharedBroker(t, kind).Client(t, protocol), "unwired.")
			})
		}
	}
}
