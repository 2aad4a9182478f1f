package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
)

// ErrOversize is the Problem of a message past the limit of the broker's connector.
var ErrOversize = errors.New("it is larger, uncompressed, than the broker's connector takes: " +
	"raise wireFormat.maxFrameSize in the connector's uri, and restart the broker")

// HangUpError is a connection that the broker closed in the way that it does over too large a message.
type HangUpError struct{ Said string }

func (e *HangUpError) Error() string { return "the broker closed the connection: " + e.Said }

// sizeProber is a Sender whose HangUpError can have other causes.
type sizeProber interface {
	// ProbeSize sends so many bytes of filler to a queue that ends with the connection.
	ProbeSize(ctx context.Context, bytes int) error
}

// sizeLimit is the least Message.Size that the connector is known to refuse. A broker may tell its limit only by
// hanging up on a message that passes it.
type sizeLimit struct {
	mu    sync.Mutex
	least int
	// held is an idle connection that the limit lasts as long as: only a restart or a failover can change it.
	held Sender
}

func (l *sizeLimit) refuses(m *Message) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.held != nil && m.Size() >= l.least && l.held.Alive()
}

// lower takes fresh over, to keep or to close.
func (l *sizeLimit) lower(least int, fresh Sender) {
	l.mu.Lock()
	spare := fresh
	if l.held == nil || !l.held.Alive() || least < l.least {
		spare = l.held
		l.least, l.held = least, fresh
	}
	l.mu.Unlock()
	if spare != nil {
		spare.Close()
	}
}

// close forgets the limit.
func (l *sizeLimit) close() { l.lower(0, nil) }

// learnSizeLimit blames a hang-up on the largest of the messages sent. It returns nil if their size was the cause.
func (c *Client) learnSizeLimit(ctx context.Context, hangUp error, sent []*Message) error {
	size := slices.MaxFunc(sent, func(a, b *Message) int { return cmp.Compare(a.Size(), b.Size()) }).Size()
	sender, err := c.borrow(ctx)
	if prober, ok := sender.(sizeProber); ok {
		probed := prober.ProbeSize(ctx, size)
		sender.Close()
		if !isHangUp(probed) {
			return hangUp
		}
		sender, err = c.borrow(ctx)
	}
	if err == nil {
		c.sizeLimit.lower(size, sender)
	}
	return err
}

func isHangUp(err error) bool { return err != nil && errors.As(err, new(*HangUpError)) }
