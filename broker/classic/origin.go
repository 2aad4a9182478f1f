package classic

import (
	"context"
	"slices"
	"strings"

	"redeliver/broker"
)

// FailedIn is the condition that a message failed in queue. A protocol may hide a message's origin, or show a
// producer's own property in its place, but a selector sees the true one as JMSDestination.
func FailedIn(queue string) string { return "JMSDestination = " + broker.Quote("queue://"+queue) }

// Part is the messages of a queue that have one origin.
type Part struct{ Condition, Origin string }

// PartsByOrigin splits a queue into what failed in origin, what was sent straight to it, and the rest.
func PartsByOrigin(queue, origin string) []Part {
	return []Part{
		{FailedIn(origin), origin},
		{FailedIn(queue), ""},
		{"NOT (" + FailedIn(origin) + " OR " + FailedIn(queue) + ")", broker.OtherOrigin},
	}
}

// origins has the Part.Origin of each message, by id.
type origins map[string]string

func findOrigins(ctx context.Context, client *broker.Client, queue, origin string) (origins, error) {
	server, err := client.Server(ctx)
	if err != nil || origin == "" || server.BrowseShowsOrigin {
		return nil, err
	}
	// This pass only has the broker load the queue.
	if err := browseWhere(ctx, client, queue, broker.Selector{}, func(*broker.Delivery) {}); err != nil {
		return nil, err
	}
	found := origins{}
	for _, part := range PartsByOrigin(queue, origin) {
		note := func(delivery *broker.Delivery) { found[delivery.Message.ID] = part.Origin }
		if err := browseWhere(ctx, client, queue, broker.Selector{}.And(part.Condition), note); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// correct fills in an origin that was hidden, and replaces one that is false about origin.
func (o origins) correct(delivery *broker.Delivery, origin string) {
	shown := &delivery.Failure.Origin
	told, known := o[delivery.Message.ID]
	if *shown == "" {
		*shown = told
	} else if known && (told == origin) != (*shown == origin) {
		*shown = broker.OtherOrigin
	}
}

// OriginVerifier replaces the false origins among a consumer's deliveries. It relies on Classic keeping what a
// consumer holds in memory, where a browser always finds it.
type OriginVerifier struct {
	client *broker.Client
	wanted broker.Subscription
	// conn is opened when first needed.
	conn broker.Conn
}

// NewOriginVerifier does no I/O.
func NewOriginVerifier(client *broker.Client, wanted broker.Subscription) *OriginVerifier {
	return &OriginVerifier{client: client, wanted: wanted}
}

// Verify asks the broker about each origin that the name of the delivery's queue does not bear out.
func (v *OriginVerifier) Verify(ctx context.Context, deliveries []*broker.Delivery) error {
	type claim struct{ queue, origin string }
	claims := map[claim][]*broker.Delivery{}
	shared := v.wanted.Origin != "" || !v.wanted.Epoch.IsZero()
	for _, delivery := range deliveries {
		c := claim{delivery.Queue, delivery.Failure.Origin}
		doubtful := shared || !strings.Contains(c.queue, c.origin)
		if doubtful && c.origin != "" && !delivery.Failure.FromTopic && delivery.Problem == nil {
			claims[c] = append(claims[c], delivery)
		}
	}
	// So many ids fit a selector, and a browser's default limit.
	const idsAtOnce = 30
	for c, claimants := range claims {
		for chunk := range slices.Chunk(claimants, idsAtOnce) {
			if err := v.clearFalseOrigins(ctx, c.queue, c.origin, chunk); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *OriginVerifier) clearFalseOrigins(ctx context.Context, queue, origin string, among []*broker.Delivery) error {
	ctx, cancel := context.WithTimeout(ctx, broker.SilenceLimit)
	defer cancel()
	if v.conn == nil {
		conn, err := v.client.Open(ctx)
		if err != nil {
			return err
		}
		v.conn = conn
	}
	options := broker.BrowseOptions{Queue: queue, Quick: true}
	options.Selector.Conditions = []string{"NOT (" + FailedIn(origin) + ")"}
	for _, delivery := range among {
		options.Selector.IDs = append(options.Selector.IDs, delivery.Message.ID)
	}
	replacement := ""
	if v.wanted.Origin != "" {
		replacement = broker.OtherOrigin
	}
	return v.conn.Browse(ctx, options, func(found *broker.Delivery) error {
		if i := slices.Index(options.Selector.IDs, found.Message.ID); i >= 0 {
			among[i].Failure.Origin = replacement
		}
		return nil
	})
}

// Close ends the verifier's connection.
func (v *OriginVerifier) Close() {
	if v.conn != nil {
		v.conn.Close()
	}
}
