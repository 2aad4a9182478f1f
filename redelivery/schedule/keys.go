package schedule

// The order of these lists is the order of KEYS in lua/shared.lua.
var (
	nameKeys  = []string{wakeKey, queuesKey, "meta", "receipts", "writers", leftKey}
	queueKeys = []string{"due", "records", "leases", "batches", "quarantine", "state", "ages", "age-counts"}
)

const (
	wakeKey   = "wake" // also the channel on which changes to it are told
	queuesKey = "queues"
	leftKey   = "left"
)

// key has the name as its hash tag, which keeps a whole schedule in one cluster slot.
func (s *Schedule) key(kind string) string { return "{" + s.options.Name + "}:" + kind }

// queueKey puts the queue last, so that it needs no escaping.
func (s *Schedule) queueKey(kind, queue string) string { return s.key(kind) + ":" + queue }

// keys lists all that a script may touch.
func (s *Schedule) keys(queues ...string) []string {
	keys := make([]string, 0, len(nameKeys)+len(queues)*len(queueKeys))
	for _, kind := range nameKeys {
		keys = append(keys, s.key(kind))
	}
	for _, queue := range queues {
		for _, kind := range queueKeys {
			keys = append(keys, s.queueKey(kind, queue))
		}
	}
	return keys
}
