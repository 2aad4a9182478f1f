package schedule

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// firstContentsKey is a hash with a field for each shared intake. It needs no durability: a later look at an intake
// still finds all that remains of its first contents.
const firstContentsKey = "first-contents"

var firstContentsScript = loadScript("first_contents")

// FirstContents returns what was recorded of an intake, or "".
func (s *Schedule) FirstContents(ctx context.Context, intake string) (string, error) {
	return query(ctx, s, func(master *redis.Client) (string, error) {
		return master.HGet(ctx, s.key(firstContentsKey), intake).Result()
	})
}

// RecordFirstContents keeps an intake's record, unless it has one already.
func (s *Schedule) RecordFirstContents(ctx context.Context, intake, record string) error {
	_, err := s.run(ctx, firstContentsScript, []string{s.key(firstContentsKey)}, intake, record)
	return err
}
