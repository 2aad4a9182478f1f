package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"redeliver/broker"
)

const (
	stallWarning = 5 * time.Second
	stallLimit   = 2 * time.Minute
	// stopGrace is how long the batch in hand may take after the order to stop.
	stopGrace = 3 * time.Second
)

// SendContext returns the context for one send to queue. It outlasts stop by a moment, and ends with a cause of its
// own if the broker neither takes nor refuses the send.
func SendContext(stop context.Context, queue string) (ctx context.Context, finish func()) {
	ctx, abandon := context.WithCancelCause(context.WithoutCancel(stop))
	unwatch := context.AfterFunc(stop, func() {
		time.AfterFunc(stopGrace, func() { abandon(context.Cause(stop)) })
	})
	stalled := fmt.Errorf("the broker has not answered a send to %s for %s: "+
		"that queue, or the broker's store, is probably full", queue, stallLimit)
	ctx, cancel := context.WithTimeoutCause(ctx, stallLimit, stalled)
	return ctx, func() {
		unwatch()
		cancel()
		abandon(nil)
	}
}

// move has the broker apply one batch, and reports on it.
func (r *run) move(stop context.Context, consumer broker.Consumer, moves []broker.Move) error {
	if err := r.limiter.WaitN(stop, len(moves)); err != nil {
		return err
	}
	r.latest.id, r.latest.queue = moves[0].Delivery.Message.ID, moves[0].Queue
	ctx, finish := SendContext(stop, cmp.Or(moves[0].Queue, r.Source))
	defer finish()
	var done []broker.Move
	var err error
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		done, err = r.Broker.Move(ctx, consumer, moves)
	}()
	select {
	case <-answered:
	case <-time.After(stallWarning):
		r.report(true)
		<-answered
	}
	r.moved += len(done)
	for i := 0; i < len(done) && r.Moved != nil; i++ {
		r.Moved(done[i])
	}
	r.report(false)
	if r.noteUnsupported(moves) && (err == nil || broker.IsUnsupported(err)) {
		return errFoundUnsupported
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

var errFoundUnsupported = errors.New("only its send showed a message to be unsupported")

// noteUnsupported keeps later rounds from trying again what the broker would not take back.
func (r *run) noteUnsupported(moves []broker.Move) (found bool) {
	for _, move := range moves {
		if delivery := move.Delivery; delivery.Problem != nil {
			found = true
			r.unsupported[delivery.Message.ID] = delivery.Problem
		}
	}
	return found
}

func (r *run) report(stalled bool) {
	if r.Progress != nil {
		r.Progress(r.moved, stalled)
	}
}
