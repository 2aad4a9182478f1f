package classic

import (
	"sync"

	"redeliver/broker"
)

// Pager keeps a queue flowing past messages that are not acknowledged. Classic loads one
// page of a backlog each time something happens on the queue, so a consumer that acks nothing gets
// one page. A second consumer that comes and goes is such an event. A nil Pager does nothing.
type Pager struct {
	mu      sync.Mutex
	unacked map[string]int
	stalled map[string]bool
}

// Received notes deliveries that Next handed out.
func (p *Pager) Received(deliveries []*broker.Delivery) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unacked == nil {
		p.unacked, p.stalled = map[string]int{}, map[string]bool{}
	}
	for _, delivery := range deliveries {
		p.unacked[delivery.Queue]++
		p.stalled[delivery.Queue] = true
	}
}

// Acked notes deliveries that were acknowledged.
func (p *Pager) Acked(deliveries []*broker.Delivery) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, delivery := range deliveries {
		p.unacked[delivery.Queue]--
		if p.unacked[delivery.Queue] == 0 {
			delete(p.unacked, delivery.Queue)
			delete(p.stalled, delivery.Queue)
		}
	}
}

// OnQuiet returns the hook for Inbox.Next that pages in each queue which may have stalled, or nil if none may.
func (p *Pager) OnQuiet(triggerPageIn func(queue string)) func() {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.stalled) == 0 {
		return nil
	}
	return func() {
		p.mu.Lock()
		stalled := p.stalled
		p.stalled = map[string]bool{}
		p.mu.Unlock()
		for queue := range stalled {
			if queue != "" {
				triggerPageIn(queue)
			}
		}
	}
}
