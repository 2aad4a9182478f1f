package schedule

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Mode is the topology of the Redis servers.
type Mode string

const (
	Single   Mode = "single"
	Sentinel Mode = "sentinel"
	Cluster  Mode = "cluster"
)

// Durability is what Store waits for.
type Durability string

const (
	Fsync   Durability = "fsync"   // the master's disk, and a replica wherever one could take over
	Replica Durability = "replica" // one replica's memory
	None    Durability = "none"    // the master's memory
)

// DefaultLease is how long a claim lasts unless it is renewed.
const DefaultLease = 10 * time.Second

// Options say where a schedule is kept. Name and Addresses are required.
type Options struct {
	Name             string
	Mode             Mode     // default Single
	Addresses        []string // host:port of the server, the sentinels, or some cluster nodes
	MasterName       string   // for Sentinel
	DB               int
	Username         string
	Password         string
	SentinelPassword string
	TLS              *tls.Config
	Durability       Durability    // default Fsync
	Ceiling          time.Duration // default one hour
	Lease            time.Duration // default DefaultLease
}

// Schedule is the retries of one name.
type Schedule struct {
	options Options
	client  redis.UniversalClient
	writer  string // tells this process's stores from others'

	// proven is what the last durable write waited for. It is nil at first and after a failure.
	proven     atomic.Pointer[waits]
	continuity continuity
}

// go-redis has one logger for the whole process, which writes to stderr.
var silenceClient = sync.OnceFunc(logging.Disable)

// Open checks the options. It does not wait for Redis, which need not be up.
func Open(options Options) (*Schedule, error) {
	options.Mode = cmp.Or(options.Mode, Single)
	options.Durability = cmp.Or(options.Durability, Fsync)
	options.Ceiling = cmp.Or(options.Ceiling, time.Hour)
	options.Lease = cmp.Or(options.Lease, DefaultLease)
	if err := options.check(); err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}
	silenceClient()
	return &Schedule{options: options, client: newClient(options), writer: rand.Text()}, nil
}

func (o Options) check() error {
	switch {
	case o.Name == "" || strings.ContainsAny(o.Name, "{}"):
		return fmt.Errorf("the name %q cannot be a hash tag: it must not be empty or contain braces", o.Name)
	case o.Mode != Single && o.Mode != Sentinel && o.Mode != Cluster:
		return fmt.Errorf("unknown mode %q", o.Mode)
	case o.Durability != Fsync && o.Durability != Replica && o.Durability != None:
		return fmt.Errorf("unknown durability %q", o.Durability)
	case len(o.Addresses) == 0:
		return errors.New("no address")
	case o.Mode == Single && len(o.Addresses) > 1:
		return errors.New("several addresses need Sentinel or Cluster")
	case o.Mode == Sentinel && o.MasterName == "":
		return errors.New("no master name to ask the sentinels for")
	case o.Mode == Cluster && o.DB != 0:
		return errors.New("a cluster has only database 0")
	case o.Ceiling < 0 || o.Lease < 0:
		return errors.New("the ceiling and the lease must be positive")
	}
	return nil
}

func newClient(o Options) redis.UniversalClient {
	universal := &redis.UniversalOptions{
		Addrs: o.Addresses, MasterName: o.MasterName, DB: o.DB, TLSConfig: o.TLS,
		Username: o.Username, Password: o.Password, SentinelPassword: o.SentinelPassword,
		Protocol:                 2,
		DisableIdentity:          true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		ContextTimeoutEnabled:    true,
		DialTimeout:              2 * time.Second,
		ReadTimeout:              replyTimeout,
		WriteTimeout:             replyTimeout,
		DialerRetries:            1,
		MaxRetries:               -1, // onMaster repeats calls, and looks for the master again in between
	}
	switch o.Mode {
	case Sentinel:
		return redis.NewFailoverClient(universal.Failover())
	case Cluster:
		return redis.NewClusterClient(universal.Cluster())
	default:
		return redis.NewClient(universal.Simple())
	}
}

// Close ends all connections. Claims that are still held expire by themselves.
func (s *Schedule) Close() error { return s.client.Close() }

// Lease is how long a claim lasts. Renew well within it.
func (s *Schedule) Lease() time.Duration { return s.options.Lease }

// Now is the time on Redis's clock.
func (s *Schedule) Now(ctx context.Context) (time.Time, error) {
	return query(ctx, s, func(master *redis.Client) (time.Time, error) { return master.Time(ctx).Result() })
}
