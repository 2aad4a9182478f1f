package schedule

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

var (
	readOutageScript  = loadScript("read_outage")
	writeOutageScript = loadScript("write_outage")
)

// KeepAllowance lets WriteOutage refresh a hold without granting again what was claimed since ReadOutage.
const KeepAllowance = -1

// Outage is a queue's gate, and the figures to decide on it. The counters only grow while Redis keeps its data.
type Outage struct {
	State   []byte // opaque; empty until first written
	Version int64

	FirstFailures int64 // records stored with Attempt 1
	FailedAgain   int64 // records stored with a higher Attempt
	Released      int64 // records claimed, other than by Force or ClaimOlder

	Held    bool
	Paused  bool
	Waiting int
	Now     time.Time
}

// ReadOutage reads a queue's gate.
func (s *Schedule) ReadOutage(ctx context.Context, queue string) (Outage, error) {
	r, err := s.run(ctx, readOutageScript, s.keys(queue))
	if err != nil {
		return Outage{}, err
	}
	return Outage{
		State: []byte(r.text()), Version: r.number(),
		FirstFailures: r.number(), FailedAgain: r.number(), Released: r.number(),
		Held: r.flag(), Paused: r.flag(), Waiting: r.count(), Now: r.time(),
	}, nil
}

// WriteOutage sets the gate if it is still at the version read, and reports whether it was.
// While held, Claim releases only allowance more records, earliest first, whether due or not.
// A hold lapses a minute after it was last written.
func (s *Schedule) WriteOutage(
	ctx context.Context, queue string, version int64, state []byte, held bool, allowance int,
) (bool, error) {
	answer, err := s.run(ctx, writeOutageScript, s.keys(queue),
		strconv.FormatInt(version, 10), string(state), strconv.FormatBool(held), strconv.Itoa(allowance))
	return answer.flag(), err
}

// CountFailedAgain adds to Outage.FailedAgain the retries that failed and were not stored again.
// A repeated call counts them twice, which outage mode bears.
func (s *Schedule) CountFailedAgain(ctx context.Context, queue string, count int) error {
	return s.onMaster(ctx, func(master *redis.Client) error {
		return master.HIncrBy(ctx, s.queueKey("state", queue), "failed_again", int64(count)).Err()
	})
}
