package broker

// Capabilities are plain facts about one broker over one protocol.
type Capabilities struct {
	// Caveat warns an operator of harm that this pair can do beyond what Driver.Alters says.
	Caveat string
	// LeftWarning goes with the Problem of each message that is left on the broker.
	LeftWarning string

	// ShowsOrigin means that every failure says which queue it failed in.
	ShowsOrigin bool
	// BrowseShowsOrigin means that a browse shows the true one too, with no further pass.
	BrowseShowsOrigin bool
	// ShowsArrival means that Subscription.Epoch works.
	ShowsArrival bool
	// ShowsNumbers means that a Message.ID may be the broker's own number for the message.
	ShowsNumbers bool

	// Wildcards means that a pattern in Subscription.Queues reads the queues that it matches.
	Wildcards bool
	// SelectsByID means that Selector.IDs works.
	SelectsByID bool
	// ConsumerPriority means that Subscription.Exclusive puts a consumer ahead of all others.
	ConsumerPriority bool
	// ExclusiveConsumers means that the others then get nothing, not even what it does not select.
	ExclusiveConsumers bool
	// CumulativeAck means that Subscription.CumulativeAck works.
	CumulativeAck bool

	// AtomicMove means that Client.Move is all or nothing.
	AtomicMove bool
	// RetainsAcks means that the broker keeps a moved message in memory for as long as the consumer lasts, unless
	// it was acknowledged cumulatively.
	RetainsAcks bool
	// AcksByID means that an ack names its message by id alone, whatever queue it came from.
	AcksByID bool

	// HandBackMarks means that even a clean hand-back marks a message redelivered.
	HandBackMarks bool
	// HandBackReorders means that what is handed back is dispatched behind all earlier hand-backs. A browse still
	// shows the true order.
	HandBackReorders bool
	// CrashDeadLetters means that a dropped connection can count as a failure of what it held.
	CrashDeadLetters bool
	// ReadingDeadLetters means that the broker dead-letters a message that it fails to convert, even for a browser.
	ReadingDeadLetters bool

	// CanBrowse is false where only management can show a queue, and only in part.
	CanBrowse bool
	// BrowseShowsHeld means that a browse includes what consumers hold.
	BrowseShowsHeld bool
	// BrowseStopsEarly means that a browse can end before the queue does, at a limit or for lack of memory, and that
	// one with a selector gives up at the first page with no match.
	BrowseStopsEarly bool
	// AdminMovesHeld means that Admin.Move finds a message that a consumer holds.
	AdminMovesHeld bool

	// SyncsEachSend means that the broker syncs its disk for each message, not once for a whole Send.
	SyncsEachSend bool
	// MinOrderedBatch is the fewest messages that one Send keeps in order. Fewer must go one by one.
	MinOrderedBatch int
}
