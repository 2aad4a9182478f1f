package schedule

import (
	"context"
	"sync"
	"time"
)

var historyScript = loadScript("history")

// Loss says that Redis no longer has what it once confirmed to this process.
type Loss struct {
	Emptied bool      // the whole schedule is gone; otherwise Redis went back to an earlier state
	Epoch   time.Time // when the schedule concerned began
}

func (l *Loss) String() string {
	if l.Emptied {
		return "Redis came back without the schedule it had kept since " + l.Epoch.UTC().Format(time.RFC3339) +
			": the retries that waited in it are lost"
	}
	return "Redis went back to an earlier state: retries that it had confirmed since then are lost"
}

// Epoch is when this name first ran, on Redis's clock. The first call sets it, durably.
func (s *Schedule) Epoch(ctx context.Context) (time.Time, error) {
	if err := s.writeDurably(ctx, historyScript, s.keys(), []string{s.writer, "true"}); err != nil {
		return time.Time{}, err
	}
	return s.continuity.snapshot().epoch, nil
}

// CheckContinuity returns each loss once, and otherwise nil. Call it every few seconds, after Epoch.
// It notices an emptied Redis, and a rollback past any Store of this process.
func (s *Schedule) CheckContinuity(ctx context.Context) (*Loss, error) {
	known := s.continuity.snapshot()
	answer, err := s.run(ctx, historyScript, s.keys(), s.writer, "false")
	if err != nil {
		return nil, err
	}
	answer.values[2] = "" // a Store under way may show here before it is durable
	s.continuity.observe(known, answer)
	return s.continuity.takeLoss(), nil
}

// history is what Redis has confirmed.
type history struct {
	losses  int // so far; a reply to a call from before the latest one says nothing new
	epoch   time.Time
	written int64 // the last sequence number of this process's stores
}

type continuity struct {
	mu    sync.Mutex
	known history
	loss  *Loss
}

func (c *continuity) snapshot() history {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.known
}

// observe compares a reply with what was known before its call began, as calls overtake each other.
func (c *continuity) observe(before history, answer *reply) {
	epoch, found, written := answer.time(), answer.number(), answer.number()
	c.mu.Lock()
	defer c.mu.Unlock()
	if before.losses != c.known.losses {
		return
	}
	emptied := !before.epoch.IsZero() && !epoch.Equal(before.epoch)
	if emptied || found < before.written {
		c.loss = &Loss{Emptied: emptied, Epoch: before.epoch}
		c.known = history{losses: before.losses + 1}
	}
	c.known.epoch, c.known.written = epoch, max(c.known.written, written)
}

func (c *continuity) takeLoss() *Loss {
	c.mu.Lock()
	defer c.mu.Unlock()
	loss := c.loss
	c.loss = nil
	return loss
}
