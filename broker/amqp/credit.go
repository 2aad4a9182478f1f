package amqp

import "time"

const (
	topUpEvery = 200 * time.Millisecond
	// pageCredit is one of Classic's pages.
	pageCredit     = 200
	maxExtraCredit = 50 * pageCredit
)

// topUpCredit gives a silent link more credit. A message that the broker fails to write in AMQP never arrives, but
// keeps the credit that it was dispatched on. On Classic new credit also loads the next page of a backlog.
func (c *consumer) topUpCredit(r *receiver) {
	ticker := time.NewTicker(topUpEvery)
	defer ticker.Stop()
	for {
		select {
		case <-c.client.Done():
			return
		case <-ticker.C:
		}
		if !r.busy.Swap(false) && r.extraCredit.Load() < maxExtraCredit && r.IssueCredit(pageCredit) == nil {
			r.extraCredit.Add(pageCredit)
		}
	}
}
