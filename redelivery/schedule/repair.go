package schedule

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

var repairScript = loadScript("repair")

const keysPerStep = 1000

var globCharacter = regexp.MustCompile(`[*?[\]\\]`)

// FindQueues lists the queues that have records, even those that Queues has lost. It walks all keys of the database.
func (s *Schedule) FindQueues(ctx context.Context) (queues []string, err error) {
	prefix := s.queueKey("records", "")
	pattern := globCharacter.ReplaceAllString(prefix, `\$0`) + "*"
	err = s.onMaster(ctx, func(master *redis.Client) error {
		keys := master.Scan(ctx, 0, pattern, keysPerStep).Iterator()
		for key := range keys.Vals(ctx) {
			queues = append(queues, strings.TrimPrefix(key, prefix))
		}
		return keys.Err()
	})
	slices.Sort(queues)
	return slices.Compact(queues), err
}

// Repair makes the records that no index points to due at once, and returns their number by queue.
// It works in short steps, and a queue with no such record costs one. A damaged queue stops no other.
func (s *Schedule) Repair(ctx context.Context, queues ...string) (map[string]int, error) {
	restored := map[string]int{}
	return restored, forEachQueue(queues, func(queue string) error {
		for cursor := "0"; ; {
			answer, err := s.run(ctx, repairScript, s.keys(queue), cursor)
			if err != nil {
				return err
			}
			cursor = answer.text()
			if count := answer.count(); count > 0 {
				restored[queue] += count
			}
			if cursor == "0" {
				return nil
			}
		}
	})
}

// forEachQueue goes on past a damaged queue, and stops at any other error. It returns all that it met.
func forEachQueue(queues []string, do func(queue string) error) error {
	var failures []error
	for _, queue := range queues {
		err := do(queue)
		failures = append(failures, err)
		if err != nil && !errors.Is(err, ErrDamaged) {
			break
		}
	}
	return errors.Join(failures...)
}
