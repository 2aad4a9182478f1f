package requeue

import (
	"slices"
	"time"

	"redeliver/broker"
	"redeliver/dlq"
	"redeliver/dlq/transfer"
	"redeliver/redelivery/move"
	"redeliver/redelivery/policy"
)

// taking is the transfer that empties the source.
func (p *Plan) taking() *transfer.Transfer {
	r, layout := p.request, p.mover.Layout
	t := &transfer.Transfer{Broker: p.mover.Broker, Source: r.Queue, Limit: r.Limit, PerSecond: r.PerSecond}
	t.Route = r.routeTo(p.Target)
	switch {
	case r.FromDead:
		t.Source, t.Leave = layout.DeadLetterOf(r.Queue), p.leaveDead
		if r.Filter.Empty() && r.AllReasons {
			t.Leave = nil
		} else if r.Filter.Empty() {
			t.LeavesReasons = []string{string(policy.Expired), string(policy.Stale)}
		}
	case r.FromQueue != "":
		t.Source, t.Leave, t.Origin = r.FromQueue, p.leaveDead, r.Queue
	default:
		t.WorkQueue, t.Exclusive = true, true
		if !r.Filter.Empty() {
			t.Leave = func(delivery *broker.Delivery) string { return move.WhyUnmatched(delivery, r.Filter, "") }
		}
		if r.To == "" {
			p.Via = layout.HoldOf(r.Queue)
			t.Route, t.PerSecond = r.routeTo(p.Via), 0
		}
	}
	return t
}

// returning is the transfer that empties the hold queue.
func (p *Plan) returning() *transfer.Transfer {
	return &transfer.Transfer{
		Broker: p.mover.Broker, Source: p.mover.Layout.HoldOf(p.Queue), Closed: true,
		PerSecond: p.request.PerSecond, Route: p.request.routeTo(p.Queue),
	}
}

func (r Request) routeTo(target string) func(*broker.Delivery) (string, *broker.Message) {
	return func(delivery *broker.Delivery) (string, *broker.Message) {
		message := delivery.Message.Clone()
		message.ResetHistory(r.Queue)
		// An expired dead letter is taken only when asked for, and must not die again on arrival.
		if !r.backlog() && hasExpired(message) {
			message.Expires = time.Time{}
		}
		return target, message
	}
}

func hasExpired(m *broker.Message) bool { return !m.Expires.IsZero() && m.Expires.Before(time.Now()) }

func (p *Plan) leaveDead(delivery *broker.Delivery) string {
	r := p.request
	if why := move.WhyUnmatched(delivery, r.Filter, p.take.Origin); why != "" || r.AllReasons {
		return why
	}
	info := dlq.InfoOf(delivery)
	reason := policy.Reason(info.Reason)
	if delivery.Failure.Duplicate || reason == policy.NotRetryable && p.server.IsDuplicateCause(info.Cause) {
		return move.LeftDuplicate + " (--all-reasons takes them)"
	}
	if hasExpired(delivery.Message) {
		reason = policy.Expired
	}
	if (reason == policy.Expired || reason == policy.Stale) && !slices.Contains(r.Filter.Reasons, string(reason)) {
		return string(reason) + " (--all-reasons takes them)"
	}
	return ""
}
