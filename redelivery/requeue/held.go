package requeue

import (
	"context"
	"fmt"
	"slices"
	"time"

	"redeliver/broker"
	"redeliver/redelivery/move"
	"redeliver/redelivery/report"
	"redeliver/redelivery/wait"
)

const (
	// closeTimeout is how long the broker may take to drop a connection.
	closeTimeout = 30 * time.Second
	// watchLimit is how long consumers are watched after a release, and stillFor the standstill that
	// shows them to be asleep. Spring's listener container reconnects after five seconds.
	watchLimit = 15 * time.Second
	stillFor   = 7 * time.Second
)

// release closes the connections that the plan named and that still hold messages, and waits until
// the broker has taken those back.
func (r *requeuing) release(ctx context.Context) error {
	planned := func(c broker.Connection) bool {
		return slices.ContainsFunc(r.Holders, func(named broker.Connection) bool { return named.ID == c.ID })
	}
	holders, err := r.holders(ctx)
	if err != nil {
		return err
	}
	for _, holder := range holders {
		if planned(holder) {
			if err := r.mover.Broker.Admin(ctx).Disconnect(ctx, holder); err != nil {
				return err
			}
			r.result.Closed = append(r.result.Closed, holder)
		}
	}
	return wait.Poll(ctx, closeTimeout, func() (bool, error) {
		holders, err := r.holders(ctx)
		return !slices.ContainsFunc(holders, planned), err
	})
}

func (r *requeuing) reviewHeld(held *int) {
	remedy := "Stop them, run this again, and start them; or run it with --release-held, which closes their connections"
	if !r.mover.Broker.Managed() {
		remedy += " and needs --management"
	}
	r.result.Held = held
	if held == nil {
		r.result.Problem(fmt.Sprintf("Whether consumers still hold messages of %s is unknown: "+
			"%s shows that only with --management. If they were stopped, they hold none.", r.Queue, r.server.Name()))
	} else if *held > 0 {
		r.result.Problem(fmt.Sprintf("%s still held by consumers of %s. %s.",
			report.Messages(*held, "is", "are"), r.Queue, remedy))
	}
}

// reviewConsumers watches whether the consumers whose connections were closed have come back to work.
func (r *requeuing) reviewConsumers(ctx context.Context) {
	if len(r.result.Closed) == 0 {
		return
	}
	r.result.Note("Closing a connection does not wake a thread that sleeps in Camel's error handler, " +
		"or in the back-off of a client with a failover: URL. " +
		"Restart such consumers, or they may yet process their copy of a requeued message.")
	if r.Via == "" {
		return
	}
	if r.progress != nil {
		r.progress(move.Progress{Step: "watching the consumers of " + r.Queue})
	}
	var queue broker.QueueStats
	dequeued, changed := -1, time.Now()
	err := wait.Poll(ctx, watchLimit, func() (_ bool, err error) {
		queue, err = r.mover.Broker.Admin(ctx).Queue(ctx, r.Queue)
		if queue.Dequeued != dequeued {
			dequeued, changed = queue.Dequeued, time.Now()
		}
		return queue.Depth == 0 || time.Since(changed) > stillFor, err
	})
	if err != nil {
		r.result.Problem(fmt.Sprintf("Whether the consumers are at work again is unknown: %v", err))
	} else if queue.Depth > 0 && time.Since(changed) > stillFor {
		r.result.Held = &queue.InFlight
		remedy := "Restart them"
		if queue.InFlight > 0 {
			// A plain restart would hand those back marked redelivered.
			remedy = fmt.Sprintf("They have reconnected in their sleep and hold %d again: "+
				"stop them, run this again, and start them", queue.InFlight)
		}
		r.result.Problem(fmt.Sprintf("The consumers of %s need a restart: %s, and none was completed in %s. %s.",
			r.Queue, report.Messages(queue.Depth, "waits", "wait"), stillFor, remedy))
	}
}
