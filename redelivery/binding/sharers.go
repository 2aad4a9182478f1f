package binding

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"redeliver/redelivery/policy"
)

// readerLifetime is how long a Reader counts unless it is announced again.
const readerLifetime = 4 * renewEvery

// SharedFix is the cure for an intake that two schedules read.
const SharedFix = "give all sidecars of an intake the same name and Redis, and drain the schedule that you retire"

// Reader is a sidecar's announcement of the intakes that it reads. All on a broker lie in one queue.
type Reader struct {
	Sidecar string    `json:"sidecar"`
	Name    string    `json:"name"`
	Token   string    `json:"token"`
	Intakes []string  `json:"intakes"`
	Time    time.Time `json:"time"`
}

func (r Reader) lapsed() bool { return time.Since(r.Time).Abs() > readerLifetime }

// among returns those of intakes that r reads.
func (r Reader) among(intakes []string) []string {
	var read policy.Set
	for _, pattern := range r.Intakes {
		read.Add(pattern, new(policy.Policy))
	}
	return slices.DeleteFunc(slices.Clone(intakes), func(intake string) bool {
		_, _, covered := read.Match(intake)
		return !covered
	})
}

// announce adds own to the broker's readers, and returns them all.
func (b Binder) announce(ctx context.Context, own Reader) ([]Reader, error) {
	queue, err := openNotes(ctx, b.Broker, b.Layout.HoldOf("redeliver-sidecars"))
	if err != nil {
		return nil, err
	}
	defer queue.close()
	if err := queue.take(ctx, markerWait); err != nil {
		return nil, err
	}
	latest := map[string]Reader{own.Sidecar: own}
	for _, delivery := range queue.taken {
		var reader Reader
		err := json.Unmarshal(delivery.Message.Body.Data, &reader)
		if err == nil && !reader.lapsed() && reader.Time.After(latest[reader.Sidecar].Time) {
			latest[reader.Sidecar] = reader
		}
	}
	var texts []string
	for _, reader := range latest {
		text, err := json.Marshal(reader)
		if err != nil {
			return nil, err
		}
		texts = append(texts, string(text))
	}
	return slices.Collect(maps.Values(latest)), queue.replace(ctx, texts...)
}

// Sharers are sidecars of other schedules, each with the intakes that it has in common with this one.
type Sharers []Reader

// sharersAmong picks the readers that compete with own. One of the same name that was last heard of before since may
// be this very schedule, under the token that it had before Redis was emptied.
func sharersAmong(readers []Reader, own Reader, since time.Time) (sharers Sharers) {
	for _, other := range readers {
		if other.Name == own.Name && (other.Token == own.Token || other.Time.Before(since)) {
			continue
		}
		common := slices.Concat(own.among(other.Intakes), other.among(own.Intakes))
		other.Intakes = slices.Compact(slices.Sorted(slices.Values(common)))
		if len(other.Intakes) > 0 {
			sharers = append(sharers, other)
		}
	}
	return sharers
}

// ReadSharers returns what the schedule's running sidecars have found.
func ReadSharers(ctx context.Context, waiting Schedule) (Sharers, error) {
	bound, err := waiting.Binding(ctx)
	if err != nil || bound.Sharers == "" {
		return nil, err
	}
	var sharers Sharers
	if err := json.Unmarshal([]byte(bound.Sharers), &sharers); err != nil {
		return nil, fmt.Errorf("the list of other names on the intakes: %w", err)
	}
	return slices.DeleteFunc(sharers, Reader.lapsed), nil
}

// Problem says which other schedule takes failures from an intake. It is "" if none does.
func (s Sharers) Problem(intake string) string {
	for _, other := range s {
		if len(other.among([]string{intake})) > 0 {
			return fmt.Sprintf("sidecars of another schedule, named %q, also read %s, "+
				"so pause, status and drain reach only a share of the retries", other.Name, intake)
		}
	}
	return ""
}
