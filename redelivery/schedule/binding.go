package schedule

import (
	"context"
	"crypto/rand"

	"github.com/redis/go-redis/v9"
)

const bindingKey = "broker"

// updateBindingScript sets fields if the token is still ARGV[1]. A sidecar must be able to start on a full Redis.
var updateBindingScript = redis.NewScript(`#!lua flags=allow-oom
if (redis.call('HGET', KEYS[1], 'token') or '') == ARGV[1] then redis.call('HSET', KEYS[1], unpack(ARGV, 2)) end
return {}`)

// Binding is what Redis knows of the broker that the schedule belongs to.
type Binding struct {
	// Name is the schedule's.
	Name string
	// Token is also kept on that broker. It is "" until the schedule is bound.
	Token   string `redis:"token"`
	Address string `redis:"address"`
	// Question and Answer change with each call of AskSidecars and of AnswerAsSidecar.
	Question string `redis:"question"`
	Answer   string `redis:"answer"`
	// Sharers is the latest report of other schedules that read the same intakes.
	Sharers string `redis:"sharers"`
}

// Binding reads the schedule's binding.
func (s *Schedule) Binding(ctx context.Context) (Binding, error) {
	binding := Binding{Name: s.options.Name}
	err := s.onMaster(ctx, func(master *redis.Client) error {
		return master.HGetAll(ctx, s.key(bindingKey)).Scan(&binding)
	})
	return binding, err
}

// Bind replaces the token old. Like the writes below, it does nothing if the schedule has another token.
func (s *Schedule) Bind(ctx context.Context, old, token, address string) error {
	return s.updateBinding(ctx, old, "token", token, "address", address)
}

// AskSidecars asks the running sidecars to answer.
func (s *Schedule) AskSidecars(ctx context.Context, token string) error {
	return s.updateBinding(ctx, token, "question", rand.Text())
}

// AnswerAsSidecar shows that a sidecar is running.
func (s *Schedule) AnswerAsSidecar(ctx context.Context, token string) error {
	return s.updateBinding(ctx, token, "answer", rand.Text())
}

// ReportSharers sets Binding.Sharers.
func (s *Schedule) ReportSharers(ctx context.Context, token, report string) error {
	return s.updateBinding(ctx, token, "sharers", report)
}

func (s *Schedule) updateBinding(ctx context.Context, token string, fields ...string) error {
	_, err := s.run(ctx, updateBindingScript, []string{s.key(bindingKey)}, append([]string{token}, fields...)...)
	return err
}
