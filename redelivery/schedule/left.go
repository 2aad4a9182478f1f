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

// Unsent says why the messages of one queue do not reach Target, which is that queue or its dead-letter queue.
type Unsent struct {
	Target string `json:"target"`
	Reason string `json:"reason"`
}

type leftReport struct {
	Version int               `json:"version"`
	Queues  map[string]Left   `json:"queues"`
	Unsent  map[string]Unsent `json:"unsent,omitempty"`
}

const leftVersion = 1

// ReportLeft replaces a sidecar's report. An empty one withdraws it. Stats adds up the reports of all sidecars.
func (s *Schedule) ReportLeft(ctx context.Context, sidecar string, left map[string]Left) error {
	return s.report(ctx, sidecar, leftReport{Version: leftVersion, Queues: left})
}

// ReportUnsent is ReportLeft for sends that fail or block. The two do not replace each other.
func (s *Schedule) ReportUnsent(ctx context.Context, sidecar string, unsent map[string]Unsent) error {
	return s.report(ctx, sidecar+":unsent", leftReport{Version: leftVersion, Unsent: unsent})
}

func (s *Schedule) report(ctx context.Context, sidecar string, report leftReport) (err error) {
	var text []byte
	if len(report.Queues)+len(report.Unsent) > 0 {
		if text, err = json.Marshal(report); err != nil {
			return err
		}
	}
	_, err = s.run(ctx, reportLeftScript, s.keys(), sidecar, string(text), durationArg(LeftLifetime))
	return err
}

func (s *Schedule) readLeft(ctx context.Context) (map[string]Left, map[string]Unsent, error) {
	var reports *redis.MapStringStringCmd
	now, err := s.queryWithTime(ctx, func(pipe redis.Pipeliner) { reports = pipe.HGetAll(ctx, s.key(leftKey)) })
	if err != nil {
		return nil, nil, err
	}
	total, unsent := map[string]Left{}, map[string]Unsent{}
	for _, sidecar := range slices.Sorted(maps.Keys(reports.Val())) {
		stored := reply{strings.SplitN(reports.Val()[sidecar], " ", 2)}
		lapsed := now.Sub(stored.time()).Abs() > LeftLifetime
		var report leftReport
		if lapsed || json.Unmarshal([]byte(stored.text()), &report) != nil || report.Version != leftVersion {
			continue
		}
		maps.Copy(unsent, report.Unsent)
		for queue, left := range report.Queues {
			if left.Count > 0 {
				total[queue] = Left{Count: total[queue].Count + left.Count, Reason: left.Reason}
			}
		}
	}
	return total, unsent, nil
}
