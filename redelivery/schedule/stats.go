package schedule

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

var (
	statsScript     = loadScript("stats")
	histogramScript = loadScript("histogram")
)

// queuesPerStep keeps one script near a millisecond, so that reading figures does not make releases late.
const queuesPerStep = 50

// QueueStats are the figures of one queue.
type QueueStats struct {
	Queue       string
	Now         time.Time // when they were read, on Redis's clock
	Waiting     int
	Claimed     int
	Quarantined int
	Orphaned    int       // records that no index points to, until Repair
	NextDue     time.Time // zero if nothing waits
	// OldestFailure is the earliest first failure of any record, or up to a minute before it, or zero.
	OldestFailure time.Time
	Paused        bool
	Held          bool
	Left          Left
	Unsent        Unsent
	// ClaimableAt is when a sidecar should next claim a record, given the rate and the leases. It is zero if there is
	// none, and during a pause or a hold.
	ClaimableAt time.Time
	// Released counts the records that were ever claimed as due.
	Released int
	// Err says why the queue's keys cannot be read. The figures in Redis are then unknown.
	Err error
}

// Records is how many records the queue has, in any state.
func (q QueueStats) Records() int { return q.Waiting + q.Claimed + q.Quarantined + q.Orphaned }

// Queues lists, by name, the queues that ever had a record, a pause or a hold.
func (s *Schedule) Queues(ctx context.Context) ([]string, error) {
	queues, err := query(ctx, s, func(master *redis.Client) ([]string, error) {
		return master.SMembers(ctx, s.key(queuesKey)).Result()
	})
	slices.Sort(queues)
	return queues, err
}

// Stats has the figures of the given queues in their order.
// Given none, it has those of Queues and of any that a sidecar reports on, by name.
// A queue that cannot be read is an error if it was given, and otherwise only has an Err.
func (s *Schedule) Stats(ctx context.Context, queues ...string) ([]QueueStats, error) {
	left, unsent, err := s.readLeft(ctx)
	if err != nil {
		return nil, err
	}
	named := len(queues) > 0
	if !named {
		if queues, err = s.Queues(ctx); err != nil {
			return nil, err
		}
		queues = slices.AppendSeq(queues, maps.Keys(left))
		queues = slices.AppendSeq(queues, maps.Keys(unsent))
		slices.Sort(queues)
		queues = slices.Compact(queues)
	}
	stats := make([]QueueStats, 0, len(queues))
	for step := range slices.Chunk(queues, queuesPerStep) {
		r, err := s.run(ctx, statsScript, s.keys(step...))
		if err != nil {
			return nil, err
		}
		now := r.time()
		for _, queue := range step {
			one := readQueueStats(r)
			if named && one.Err != nil {
				return nil, one.Err
			}
			one.Queue, one.Now, one.Left, one.Unsent = queue, now, left[queue], unsent[queue]
			stats = append(stats, one)
		}
	}
	return stats, nil
}

func readQueueStats(r *reply) QueueStats {
	if failure := r.text(); failure != "" {
		return QueueStats{Err: explain(errors.New(failure))}
	}
	return QueueStats{
		Waiting: r.count(), Claimed: r.count(), Quarantined: r.count(), Orphaned: r.count(),
		NextDue: r.time(), OldestFailure: r.time(), Paused: r.flag(), Held: r.flag(),
		ClaimableAt: r.time(), Released: r.count(),
	}
}

// DueHistogram counts waiting records by how soon they are due. Count i is those after edge i-1 up to edge i, the
// first includes the overdue, and one more count at the end is those beyond the last edge.
func (s *Schedule) DueHistogram(ctx context.Context, queue string, edges []time.Duration) ([]int, error) {
	if !slices.IsSorted(edges) {
		return nil, errors.New("the edges of a histogram must ascend")
	}
	args := make([]string, len(edges))
	for i, edge := range edges {
		args[i] = durationArg(edge)
	}
	answer, err := s.run(ctx, histogramScript, s.keys(queue), args...)
	var counts []int
	for answer.more() {
		counts = append(counts, answer.count())
	}
	return counts, err
}

// Largest returns a size in bytes that none of the queue's records exceeds.
func (s *Schedule) Largest(ctx context.Context, queue string) (int, error) {
	return query(ctx, s, func(master *redis.Client) (int, error) {
		return master.HGet(ctx, s.queueKey("state", queue), "largest").Int()
	})
}

// NextSize returns the size in bytes of the first waiting record, without loading it. found is false if none waits.
func (s *Schedule) NextSize(ctx context.Context, queue string) (size int, found bool, err error) {
	err = s.onMaster(ctx, func(master *redis.Client) error {
		ids, err := master.ZRange(ctx, s.queueKey("due", queue), 0, 0).Result()
		if err != nil || len(ids) == 0 {
			return err
		}
		length, err := master.HStrLen(ctx, s.queueKey("records", queue), ids[0]).Result()
		size, found = int(length), true
		return err
	})
	return size, found, err
}
