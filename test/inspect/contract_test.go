package inspect

import (
	"testing"

	"redeliver/broker/brokertest"
	"redeliver/test/rig"
)

func TestEveryDriverKeepsTheContract(t *testing.T) {
	t.Parallel()
	rig.EachPair(t, rig.Pairs(rig.Kinds...), func(t *testing.T, pair rig.Pair) {
		brokertest.Contract(t, rig.SharedBroker(t, pair.Kind).Client(t, pair.Protocol), "unwired.")
	})
}
