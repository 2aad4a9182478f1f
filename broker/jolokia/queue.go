package jolokia

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"redeliver/broker"
)

// ErrNoQueue means that the broker has no queue of that name.
var ErrNoQueue = errors.New("no such queue")

// Queue is the broker's own figures. The counters start afresh when it restarts.
type Queue struct {
	Name string
	// Depth includes InFlight, which are those that consumers hold.
	Depth, InFlight int
	Enqueued        int
	// Dequeued counts those that consumers finished with, for better or worse.
	Dequeued int
	// Killed counts those of them that Artemis took out for the dead-letter address.
	Killed    int
	Consumers int
	Paused    bool
	// BrowseLimit is Classic's maxBrowsePageSize, or 0 where the broker does not show it.
	BrowseLimit int
	// Cached is Classic's useCache.
	Cached bool
	// The rest are Artemis's.
	Address, Filter                         string
	Multicast, Disabled, PurgeOnNoConsumers bool

	bean string
}

// queueAttributes has Classic's names, then Artemis's.
type queueAttributes struct {
	Name                                                                    string
	ConsumerCount                                                           int
	Paused, UseCache                                                        bool
	QueueSize, InFlightCount, EnqueueCount, DequeueCount, MaxBrowsePageSize int

	MessageCount, DeliveringCount, MessagesAdded, MessagesAcknowledged, MessagesKilled int
	Address, RoutingType, Filter                                                       string
	Enabled, PurgeOnNoConsumers                                                        bool
}

var (
	classicName = strings.NewReplacer(":", "_", ",", "_", "'", "_", `"`, "_", "\n", "_", "?", "&qe;", "=", "&amp;", "*", "&ast;")
	artemisName = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "*", `\*`, "?", `\?`, "\n", `\n`)
)

// Queue returns one queue's figures, or ErrNoQueue. On Artemis the name may be address::queue.
func (c *Client) Queue(ctx context.Context, name string) (Queue, error) {
	return on(ctx, c, func(s *server) (Queue, error) { return s.queue(ctx, name) })
}

// Queues returns the figures of all queues, by name.
func (c *Client) Queues(ctx context.Context) (map[string]Queue, error) {
	return on(ctx, c, func(s *server) (map[string]Queue, error) { return s.queues(ctx, "*") })
}

func (s *server) queue(ctx context.Context, name string) (Queue, error) {
	inBean := classicName.Replace(name)
	if s.flavor == broker.Artemis {
		name = broker.BareName(name)
		inBean = `"` + artemisName.Replace(name) + `"`
	}
	found, err := s.queues(ctx, inBean)
	queue, exists := found[name]
	if err == nil && !exists {
		err = fmt.Errorf("%w: %s", ErrNoQueue, name)
	}
	return queue, err
}

func (s *server) queues(ctx context.Context, inBean string) (map[string]Queue, error) {
	// Classic's broker name becomes a wildcard, since only a pattern's answer is keyed by object name.
	pattern := s.classicParts() + "destinationType=Queue,destinationName=" + inBean
	names := []string{"QueueSize", "InFlightCount", "EnqueueCount", "DequeueCount", "MaxBrowsePageSize", "UseCache"}
	if s.flavor == broker.Artemis {
		pattern = s.bean + ",component=addresses,address=*,subcomponent=queues,routing-type=*,queue=" + inBean
		names = []string{"MessageCount", "DeliveringCount", "MessagesAdded", "MessagesAcknowledged", "MessagesKilled", "Address", "RoutingType", "Filter"}
		names = append(names, "Enabled", "PurgeOnNoConsumers")
	}
	found, err := read[queueAttributes](ctx, s, pattern, append(names, "Name", "ConsumerCount", "Paused")...)
	queues := make(map[string]Queue, len(found))
	for bean, a := range found {
		queues[a.Name] = Queue{
			Name: a.Name, Depth: a.QueueSize + a.MessageCount, InFlight: a.InFlightCount + a.DeliveringCount,
			Enqueued: a.EnqueueCount + a.MessagesAdded, Dequeued: a.DequeueCount + a.MessagesAcknowledged + a.MessagesKilled,
			Killed: a.MessagesKilled, Consumers: a.ConsumerCount, Paused: a.Paused, BrowseLimit: a.MaxBrowsePageSize, Cached: a.UseCache,
			Address: a.Address, Multicast: a.RoutingType == "MULTICAST", Filter: a.Filter, bean: bean,
			Disabled: s.flavor == broker.Artemis && !a.Enabled, PurgeOnNoConsumers: a.PurgeOnNoConsumers,
		}
	}
	return queues, err
}

// classicParts starts a pattern for the parts of a Classic broker.
func (s *server) classicParts() string {
	domain, _, _ := strings.Cut(s.bean, ":")
	return domain + ":type=Broker,brokerName=*,"
}

// AddressSettings returns the settings of an Artemis address, which need not exist.
func (c *Client) AddressSettings(ctx context.Context, address string) (broker.AddressSettings, error) {
	return on(ctx, c, func(s *server) (none broker.AddressSettings, err error) {
		if s.flavor != broker.Artemis {
			return none, errors.New("only Artemis has address settings")
		}
		return execJSON[broker.AddressSettings](ctx, s, s.bean, "getAddressSettingsAsJSON(java.lang.String)", address)
	})
}
