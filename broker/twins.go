package broker

import (
	"errors"
	"slices"
	"sync"
)

var errTwinStays = errors.New("a copy of it in another queue has to stay, and the broker cannot tell their acks apart")

// twins orders the acks of deliveries that share an id, as the copies of a virtual topic's message do. Where one
// subscription reads several queues, Classic applies an ack to the first open delivery with that id.
type twins struct {
	mu   sync.Mutex
	open map[string][]twin
}

type twin struct {
	handle uint64
	stays  bool
	// done is set once its ack is only held back.
	done *Delivery
}

func (t *twins) received(deliveries []*Delivery) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, delivery := range deliveries {
		earlier := t.open[delivery.Message.ID]
		if delivery.Problem == nil && slices.ContainsFunc(earlier, func(t twin) bool { return t.stays }) {
			delivery.Problem, delivery.Handle = errTwinStays, 0
		}
		t.open[delivery.Message.ID] = append(earlier, twin{handle: delivery.Handle, stays: delivery.Problem != nil})
	}
}

// release marks deliveries as done, and returns those whose ack can go now. The caller holds mu.
func (t *twins) release(deliveries []*Delivery) (ready []*Delivery) {
	for _, delivery := range deliveries {
		id := delivery.Message.ID
		same := t.open[id]
		index := slices.IndexFunc(same, func(t twin) bool { return t.handle == delivery.Handle && !t.stays })
		if index < 0 {
			// The driver refuses it.
			ready = append(ready, delivery)
			continue
		}
		same[index].done = delivery
		for ; len(same) > 0 && same[0].done != nil; same = same[1:] {
			ready = append(ready, same[0].done)
		}
		if t.open[id] = same; len(same) == 0 {
			delete(t.open, id)
		}
	}
	return ready
}
