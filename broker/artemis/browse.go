package artemis

import (
	"context"
	"errors"
	"time"

	"redeliver/broker"
)

// Browse keeps the queue as it is. Artemis dead-letters a Core message that it fails to write in AMQP, even for a
// browser, so those that might fail are shown by management. It creates a missing queue if it is set to.
func (d Dialect) Browse(
	ctx context.Context, client *broker.Client, options broker.BrowseOptions,
	result *broker.BrowseResult, visit broker.Visitor,
) error {
	server, err := client.Server(ctx)
	switch {
	case err != nil:
		return err
	case !client.Managed() && server.ReadingDeadLetters:
		return d.browseCountingSetAside(ctx, client, options, result, visit)
	case !client.Managed():
		return client.BrowseOnce(ctx, options, visit)
	}
	admin, err := adminOf(ctx, client)
	if err != nil {
		return err
	}
	previewAll := func() error {
		return admin.browse(ctx, server.Capabilities, options, func(p preview) error { return visit(p.Delivery) })
	}
	if !server.CanBrowse {
		return previewAll()
	}

	var excluded []*broker.Delivery
	selector, spareBytes := options.Selector, broker.MaxSelectorList
	err = admin.browse(ctx, server.Capabilities, options, func(p preview) error {
		if !p.mayFailConversion {
			return nil
		}
		result.MayFailConversion = true
		spareBytes -= broker.ListBytes(p.Message.ID)
		if spareBytes < 0 || !p.selectable {
			return broker.ErrEnough
		}
		excluded = append(excluded, p.Delivery)
		selector.ExceptIDs = append(selector.ExceptIDs, p.Message.ID)
		return nil
	})
	if errors.Is(err, broker.ErrEnough) {
		return previewAll()
	}
	if err == nil {
		options.Selector = selector
		err = client.BrowseOnce(ctx, options, visit)
	}
	for i := 0; i < len(excluded) && err == nil; i++ {
		err = visit(excluded[i])
	}
	return err
}

// browseCountingSetAside looks only where the broker would keep what it fails to convert.
func (d Dialect) browseCountingSetAside(
	ctx context.Context, client *broker.Client, options broker.BrowseOptions,
	result *broker.BrowseResult, visit broker.Visitor,
) error {
	if err := d.CheckDeadLetterQueue(ctx, client, options.Queue); err != nil {
		return err
	}
	before, err := d.QueueStats(ctx, client, options.Queue)
	if err != nil {
		return err
	}
	if before.InFlight > 0 {
		result.CutShort = "a consumer holds some of the messages in " + options.Queue + ", and Artemis does not show those"
	}
	ended := client.BrowseOnce(ctx, options, visit)
	if ended != nil && !errors.Is(ended, broker.ErrEnough) {
		return ended
	}
	// A busy broker can end the browse before it has dead-lettered what it failed to convert.
	const looks, pause = 10, 100 * time.Millisecond
	readAll := ended == nil && options.Selector.Text(Syntax) == ""
	for range looks {
		after, err := d.QueueStats(ctx, client, options.Queue)
		if err != nil {
			return err
		}
		result.SetAside = max(after.Killed-before.Killed, 0)
		if !readAll || result.Seen >= min(before.Depth-before.InFlight-result.SetAside, after.Depth) {
			break
		}
		time.Sleep(pause)
	}
	return ended
}

func (Dialect) ExplainUnseen(int, broker.QueueStats) string {
	return "Artemis shows none that a consumer holds or that is scheduled"
}
