// Package binding ties a schedule to one broker, so that no retry is sent to another.
//
// A broker's name, id and address do not identify it. So Redis holds a random token, and the broker holds a marker
// message in a queue that is named after the token. Whoever can consume that marker is on the schedule's broker,
// by any address or protocol, or on one that shares its store or its network.
package binding

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"redeliver/broker"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
)

const (
	// markerWait is how long a marker may take to arrive before running sidecars are asked to send one.
	markerWait = time.Second
	// answerWait is how long they then have. It is several times pollEvery.
	answerWait = 5 * time.Second
)

// ErrUnchecked means that the broker does not let this account keep a marker.
var ErrUnchecked = errors.New("cannot tell whether another broker uses this name")

// UncheckedFix is the cure for ErrUnchecked.
const UncheckedFix = "let the account create, read and write the queues HOLD.>"

// Schedule is what a binding needs of a *schedule.Schedule.
type Schedule interface {
	Binding(context.Context) (schedule.Binding, error)
	Bind(ctx context.Context, old, token, address string) error
	AskSidecars(ctx context.Context, token string) error
	AnswerAsSidecar(ctx context.Context, token string) error
	ReportSharers(ctx context.Context, token, report string) error
	Stats(ctx context.Context, queues ...string) ([]schedule.QueueStats, error)
}

// Binder compares a schedule with a broker.
type Binder struct {
	Broker   *broker.Client
	Schedule Schedule
	Layout   policy.Layout
}

// State is what a comparison found.
type State struct {
	schedule.Binding
	// Here means that the schedule is bound to this broker.
	Here bool
	// unmarked means that only a failover list says so.
	unmarked bool
	// Running, Retries and Damage are known only for a schedule that is bound to another broker.
	Running bool
	Retries int
	// Damage is why some queue's retries could not be counted.
	Damage error
}

// Inspect finds out which broker the schedule is bound to. That takes several seconds if it is another.
func (b Binder) Inspect(ctx context.Context) (State, error) {
	bound, err := b.Schedule.Binding(ctx)
	state := State{Binding: bound}
	if err != nil || bound.Token == "" {
		return state, err
	}
	state.Here, err = b.findMarker(ctx, bound.Token)
	if errors.As(err, new(*broker.RefusedError)) {
		return state, unchecked(err)
	}
	if err != nil || state.Here {
		return state, err
	}
	latest, err := b.Schedule.Binding(ctx)
	if err != nil {
		return state, err
	}
	if latest.Token != bound.Token {
		return b.Inspect(ctx)
	}
	state.Running = latest.Answer != bound.Answer
	// Two networks can each have the same list. A running sidecar's marker would have reached a failover pair.
	if !state.Running && sameFailoverList(bound.Address, b.Broker.Address()) {
		state.Here, state.unmarked = true, true
		return state, nil
	}
	queues, err := b.Schedule.Stats(ctx)
	for _, queue := range queues {
		state.Retries += queue.Records()
		state.Damage = cmp.Or(state.Damage, queue.Err)
	}
	return state, err
}

// ConflictError is a schedule that is in use for another broker.
type ConflictError struct{ Problem, Fix string }

func (e *ConflictError) Error() string { return e.Problem + "\n" + e.Fix }

// Conflict returns a *ConflictError if the schedule is in use for another broker.
func (s State) Conflict() error {
	const ownName = "If this is a second broker, give it a name of its own in the configuration.\n"
	const orBind = ownName +
		"If it replaces that broker, or is that broker with its queues emptied, run: redeliver bind"
	problem := fmt.Sprintf("the name %q belongs to another broker (%s)", s.Name, s.Address)
	switch {
	case s.Running:
		return &ConflictError{
			Problem: problem + ", whose sidecars are running, so retries would go to the wrong broker",
			Fix:     ownName + "If it replaces that broker, stop those sidecars, and run: redeliver bind",
		}
	case s.Retries > 0:
		return &ConflictError{
			Problem: fmt.Sprintf("%s, whose waiting retries (%d) would go to the wrong broker", problem, s.Retries),
			Fix:     orBind,
		}
	case s.Damage != nil:
		return &ConflictError{
			Problem: fmt.Sprintf("%s, whose waiting retries cannot be counted: %v", problem, s.Damage),
			Fix:     orBind,
		}
	}
	return nil
}

// Check returns the Conflict, if there is one. It lets pass an account that may not look.
func (b Binder) Check(ctx context.Context) error {
	state, err := b.Inspect(ctx)
	if err != nil && !errors.Is(err, ErrUnchecked) {
		return err
	}
	return state.Conflict()
}

// join binds the schedule to this broker unless there is a Conflict.
func (b Binder) join(ctx context.Context) (schedule.Binding, error) {
	state, err := b.Inspect(ctx)
	if err == nil {
		err = state.Conflict()
	}
	if err != nil {
		return schedule.Binding{}, err
	}
	// An unmarked broker gets a new token, so that two brokers never both have a marker for one.
	if state.Here && !state.unmarked {
		return state.Binding, b.Schedule.Bind(ctx, state.Token, state.Token, b.Broker.Address())
	}
	bound, err := b.Bind(ctx, state)
	if errors.Is(err, errOvertaken) {
		return b.join(ctx)
	}
	return bound, err
}

var errOvertaken = errors.New("another process has bound the schedule meanwhile; try again")

// Bind gives the schedule to this broker, with all its retries, if it is still bound as in seen.
func (b Binder) Bind(ctx context.Context, seen State) (schedule.Binding, error) {
	token := rand.Text()
	// The marker comes first, so that no crash leaves a token without one.
	err := b.sendMarker(ctx, token)
	// A broker that is full answers no send, and it needs its intakes emptied all the more.
	full := errors.Is(err, context.DeadlineExceeded)
	if errors.As(err, new(*broker.RefusedError)) || full && (seen.Token == "" || seen.unmarked) {
		err = unchecked(err)
	}
	if err == nil {
		err = b.Schedule.Bind(ctx, seen.Token, token, b.Broker.Address())
	}
	if err != nil {
		return schedule.Binding{}, err
	}
	bound, err := b.Schedule.Binding(ctx)
	if err == nil && bound.Token != token {
		err = errOvertaken
	}
	return bound, err
}

// unchecked keeps only the text of err, since a refusal of the marker is no refusal of the set-up.
func unchecked(err error) error { return fmt.Errorf("%w: %s", ErrUnchecked, err.Error()) }

var hostAndPort = regexp.MustCompile(`[^\s,]+:\d+`)

// sameFailoverList reports whether a list of several endpoints, which its user declares to be one broker, has one of
// the other's. A single address proves nothing: two networks can each have an activemq:5672.
func sameFailoverList(one, other string) bool {
	these, those := hostAndPort.FindAllString(one, -1), hostAndPort.FindAllString(other, -1)
	overlap := slices.ContainsFunc(these, func(endpoint string) bool { return slices.Contains(those, endpoint) })
	return overlap && max(len(these), len(those)) > 1
}
