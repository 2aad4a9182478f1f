package classic

import (
	"context"
	"fmt"
	"strings"
	"time"

	"redeliver/broker"
)

const (
	// exactCheckUpTo is the longest browse that is repeated in full to see whether it was cut short.
	exactCheckUpTo   = 10_000
	raiseBrowseLimit = `Set maxBrowsePageSize="1000000" on its policyEntry in activemq.xml`
)

// Browse notices that Classic stopped at its maxBrowsePageSize. It also stops when its memory is full, which only
// management's count of the queue shows.
func (Dialect) Browse(
	ctx context.Context, client *broker.Client, options broker.BrowseOptions,
	result *broker.BrowseResult, visit broker.Visitor,
) error {
	origins, err := findOrigins(ctx, client, options.Queue, options.Origin)
	if err != nil {
		return err
	}
	var oneID string
	var newest time.Time
	countNewest := 0
	err = client.BrowseOnce(ctx, options, func(delivery *broker.Delivery) error {
		if !strings.HasPrefix(oneID, "ID:") {
			oneID = delivery.Message.ID
		}
		if sent := delivery.Message.Timestamp; sent.After(newest) {
			newest, countNewest = sent, 1
		} else if sent.Equal(newest) {
			countNewest++
		}
		origins.correct(delivery, options.Origin)
		return visit(delivery)
	})
	if err != nil || client.Managed() || !couldBeLimit(result.Seen) {
		return err
	}

	// The limit counts only what a selector matches, so a second browse that leaves some out reaches further.
	selector, expected := broker.Selector{ExceptIDs: []string{oneID}}, result.Seen-1
	if result.Seen > exactCheckUpTo && countNewest < result.Seen {
		selector, expected = broker.Selector{SentFrom: newest}, countNewest
	}
	again := 0
	err = browseWhere(ctx, client, options.Queue, selector, func(*broker.Delivery) { again++ })
	if again > expected {
		result.CutShort = fmt.Sprintf("the broker shows only the first %d messages of %s. %s",
			result.Seen, options.Queue, raiseBrowseLimit)
	}
	return err
}

// couldBeLimit spares a long queue the second pass unless its count is one that somebody would configure.
func couldBeLimit(count int) bool {
	return count > 0 && (count <= 1000 || count%50 == 0 || count%64 == 0 || count%1000 == 999)
}

// browseWhere finds only what an earlier browse or a consumer has made Classic load, since it gives up at the first
// page with no match.
func browseWhere(
	ctx context.Context, client *broker.Client, queue string, selector broker.Selector, note func(*broker.Delivery),
) error {
	options := broker.BrowseOptions{Queue: queue, Selector: selector, Quick: true}
	return client.BrowseOnce(ctx, options, func(delivery *broker.Delivery) error {
		note(delivery)
		return nil
	})
}

func (Dialect) ExplainUnseen(seen int, queue broker.QueueStats) string {
	if seen == queue.BrowseLimit {
		return raiseBrowseLimit
	}
	return "Its memory limit keeps it from loading more: requeue or purge some, or raise memoryUsage"
}
