package schedule

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

var reportLeftScript = loadScript("report_left")

// LeftLifetime is how long a report counts unless it is made again.
const LeftLifetime = time.Minute

// Left is the messages of one queue that were left on the broker.
type Left struct {
	Count  int    `json:"count"`
	Reason string `json:"reason"`
}

type leftReport struct {
	Version int             `json:"version"`
	Queues  map[string]Left `json:"queues"`
}

const leftVersion = 1

// ReportLeft replaces a sidecar's report. An empty one withdraws it. Stats adds up the reports of all sidecars.
func (s *Schedule) ReportLeft(ctx context.Context, sidecar string, left map[string]Left) (err error) {
	var text []byte
	if len(left) > 0 {
		if text, err = json.Marshal(leftReport{Version: leftVersion, Queues: left}); err != nil {
			return err
		}
	}
	_, err = s.run(ctx, reportLeftScript, s.keys(), sidecar, string(text), durationArg(LeftLifetime))
	return err
}

func (s *Schedule) readLeft(ctx context.Context) (map[string]Left, error) {
	var reports *redis.MapStringStringCmd
	now, err := s.queryWithTime(ctx, func(pipe redis.Pipeliner) { reports = pipe.HGetAll(ctx, s.key(leftKey)) })
	if err != nil {
		return nil, err
	}
	total := map[string]Left{}
	for _, sidecar := range slices.Sorted(maps.Keys(reports.Val())) {
		stored := reply{strings.SplitN(reports.Val()[sidecar], " ", 2)}
		lapsed := now.Sub(stored.time()).Abs() > LeftLifetime
		var report leftReport
		if lapsed || json.Unmarshal([]byte(stored.text()), &report) != nil || report.Version != leftVersion {
			continue
		}
		for queue, left := range report.Queues {
			if left.Count > 0 {
				total[queue] = Left{Count: total[queue].Count + left.Count, Reason: left.Reason}
			}
		}
	}
	return total, nil
}
