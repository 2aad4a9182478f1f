package schedule

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/redis/go-redis/v9"
)

// facts are what a server says about itself, with the options to judge it by.
type facts struct {
	options      Options
	info         map[string]string
	config       map[string]string // empty where CONFIG is blocked
	major, minor int
}

// factAnswers are the pending replies that facts are made of.
type factAnswers struct {
	info   []*redis.StringCmd
	config []*redis.MapStringStringCmd
}

// askFacts asks for one thing a command, which servers too old to be used also understand.
func (s *Schedule) askFacts(ctx context.Context, pipe redis.Pipeliner) factAnswers {
	var answers factAnswers
	for _, section := range []string{"server", "memory", "persistence", "replication"} {
		answers.info = append(answers.info, pipe.Info(ctx, section))
	}
	if s.options.Durability == Fsync {
		for _, setting := range []string{"appendfsync", "no-appendfsync-on-rewrite"} {
			answers.config = append(answers.config, pipe.ConfigGet(ctx, setting))
		}
	}
	return answers
}

func (a factAnswers) facts(options Options) (facts, error) {
	found := facts{options: options, info: map[string]string{}, config: map[string]string{}}
	for _, section := range a.info {
		if section.Err() != nil {
			return facts{}, section.Err()
		}
		for line := range strings.Lines(section.Val()) {
			if field, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
				found.info[field] = value
			}
		}
	}
	for _, setting := range a.config {
		maps.Copy(found.config, setting.Val())
	}
	if _, err := fmt.Sscanf(found.info["redis_version"], "%d.%d", &found.major, &found.minor); err != nil {
		return facts{}, fmt.Errorf("INFO gives no redis_version: %w", err)
	}
	if found.info["loading"] == "1" {
		return facts{}, errors.New("the server is still loading its data")
	}
	if found.info["role"] == "slave" {
		return facts{}, errors.New("the server is a replica, not the master")
	}
	return found, nil
}

func (s *Schedule) readFacts(ctx context.Context, master *redis.Client) (facts, error) {
	pipe := master.Pipeline()
	// A write that changes nothing. If a pipeline's first answer is READONLY the client drops the connection,
	// which would otherwise stay on a demoted node after the address has moved to the new master.
	pipe.HDel(ctx, s.key(leftKey), "")
	answers := s.askFacts(ctx, pipe)
	if err := exec(ctx, pipe); err != nil {
		return facts{}, err
	}
	return answers.facts(s.options)
}

func (f facts) hasWaitAOF() bool { return f.major > 7 || f.major == 7 && f.minor >= 2 }

// replicas leaves out those that are still copying the data, as they confirm no write.
func (f facts) replicas() int {
	online := 0
	for n := 0; ; n++ {
		replica, ok := f.info[fmt.Sprint("slave", n)]
		if !ok {
			return online
		}
		if strings.Contains(replica, "state=online") {
			online++
		}
	}
}

// waits includes a replica under Fsync wherever one could take over: the old master's disk is no help then.
func (f facts) waits() waits {
	fsync := f.options.Durability == Fsync
	return waits{
		disk:    fsync && f.hasWaitAOF(),
		replica: f.options.Durability == Replica || fsync && (f.options.Mode != Single || f.replicas() > 0),
	}
}
