package redelivery

import (
	"strconv"
	"testing"
	"time"

	"redeliver/broker"
	"redeliver/dlq"
	"redeliver/redelivery/policy"
)

var (
	testNow  = time.UnixMilli(1_800_000_000_000)
	firstRun = testNow.Add(-time.Hour)
)

func testRules(sharedIntake string) Rules {
	rules := Rules{Layout: policy.DefaultLayout, Queues: &policy.Set{}}
	if sharedIntake != "" {
		rules.Layout.Intake, rules.Layout.SharedIntake = "", sharedIntake
	}
	p := policy.Default()
	p.Jitter, p.MaxRetries = policy.JitterNone, 3
	for _, pattern := range []string{"orders", "*.orders", "mail.>", "Consumer.>"} {
		rules.Queues.Add(pattern, &p)
	}
	return rules
}

func ago(d time.Duration) string { return strconv.FormatInt(testNow.Add(-d).UnixMilli(), 10) }

func TestDecide(t *testing.T) {
	retried := func(attempt string, age time.Duration) []string {
		return []string{broker.OriginalQueue, "orders", broker.RetryAttempt, attempt, broker.RetryFirstFailure, ago(age)}
	}
	for name, c := range map[string]struct {
		shared   bool
		intake   string
		failure  broker.Failure
		headers  []string
		age, ttl time.Duration

		queue  string
		delay  time.Duration
		reason policy.Reason
	}{
		"first failure":         {queue: "orders", delay: time.Second},
		"third failure":         {headers: retried("2", time.Minute), queue: "orders", delay: 4 * time.Second},
		"last retry failed":     {headers: retried("3", time.Minute), queue: "orders", reason: policy.Exhausted},
		"past max_age":          {headers: retried("1", 25*time.Hour), queue: "orders", reason: policy.Stuck},
		"first failure to come": {headers: retried("1", -900*time.Hour), queue: "orders", delay: 2 * time.Second},
		"another queue's count": {intake: "RETRY.mail.out", headers: retried("3", 25*time.Hour), queue: "mail.out", delay: time.Second},
		"count alone":           {headers: []string{broker.RetryAttempt, "2"}, queue: "orders", delay: 4 * time.Second},
		"last count alone":      {headers: []string{broker.RetryAttempt, "3"}, queue: "orders", reason: policy.Exhausted},
		"negative count":        {headers: retried("-1", 0), queue: "orders", reason: policy.NotRetryable},
		"unreadable count":      {headers: retried("two", 0), queue: "orders", reason: policy.NotRetryable},
		"wait over the ceiling": {failure: broker.Failure{RetryAfter: 10 * time.Hour}, queue: "orders", delay: time.Hour},
		"old message":           {age: 73 * time.Hour, queue: "orders", reason: policy.Stale},
		"expired on the broker": {failure: broker.Failure{Expired: true}, queue: "orders", reason: policy.Expired},
		"expired since":         {ttl: -time.Second, queue: "orders", reason: policy.Expired},
		"expires before due":    {ttl: time.Millisecond, queue: "orders", delay: time.Millisecond},
		"store duplicate":       {failure: broker.Failure{Duplicate: true}, queue: "orders", reason: policy.NotRetryable},
		"stale origin header":   {failure: broker.Failure{Origin: "mail.out"}, queue: "orders", delay: time.Second},
		"topic":                 {failure: broker.Failure{Origin: "orders", FromTopic: true}, reason: policy.NoOrigin},
		"subscription":          {failure: broker.Failure{Origin: "orders::audit"}, queue: "orders::audit", reason: policy.NoPolicy},
		"under another address": {failure: broker.Failure{Origin: "shop::orders"}, queue: "shop::orders", reason: policy.NoPolicy},
		"virtual topic": {
			intake: "RETRY.Consumer.a.VirtualTopic.x", failure: broker.Failure{Origin: "VirtualTopic.x", FromTopic: true},
			queue: "Consumer.a.VirtualTopic.x", delay: time.Second,
		},
		"failed dead letter":       {intake: "RETRY.DEAD.orders", reason: policy.NoOrigin},
		"shared":                   {shared: true, failure: broker.Failure{Origin: "orders"}, age: time.Minute, queue: "orders", delay: time.Second},
		"shared, there before":     {shared: true, failure: broker.Failure{Origin: "orders"}, age: 2 * time.Hour, queue: "orders", reason: policy.Stale},
		"shared, timestamp 0":      {shared: true, failure: broker.Failure{Origin: "orders"}, queue: "orders", delay: time.Second},
		"shared, no policy":        {shared: true, failure: broker.Failure{Origin: "other"}, queue: "other", reason: policy.NoPolicy},
		"shared, our header alone": {shared: true, headers: retried("1", 0), reason: policy.NoOrigin},
		"shared, composite":        {shared: true, failure: broker.Failure{Origin: "mail.a,mail.b"}, reason: policy.NoOrigin},
		"shared, wildcard":         {shared: true, failure: broker.Failure{Origin: "mail.>"}, reason: policy.NoOrigin},
	} {
		rules, delivery := testRules(""), &broker.Delivery{Queue: "RETRY.orders", Failure: c.failure, Message: &broker.Message{ID: "ID:1"}}
		if c.shared {
			rules, delivery.Queue = testRules("ActiveMQ.DLQ"), "ActiveMQ.DLQ"
		} else if c.intake != "" {
			delivery.Queue = c.intake
		}
		if c.age != 0 {
			delivery.Message.Timestamp = testNow.Add(-c.age)
		}
		if c.ttl != 0 {
			delivery.Message.Expires = testNow.Add(c.ttl)
		}
		for i := 0; i < len(c.headers); i += 2 {
			delivery.Message.Properties.Set(c.headers[i], broker.StringValue(c.headers[i+1]))
		}
		got := rules.Decide(delivery, testNow, firstRun)
		if got.Queue != c.queue || got.Delay != c.delay || got.GiveUp != c.reason {
			t.Errorf("%s: got %q, %v, %q; want %q, %v, %q", name, got.Queue, got.Delay, got.GiveUp, c.queue, c.delay, c.reason)
		}
	}
}

func TestTheOriginalIDLastsWithinOneQueue(t *testing.T) {
	rules := testRules("")
	fail := func(message *broker.Message, intake, id string) *broker.Message {
		message.ID = id
		return rules.Decide(&broker.Delivery{Queue: intake, Message: message}, testNow, firstRun).Redelivery()
	}
	second := fail(fail(&broker.Message{}, "RETRY.orders", "ID:1"), "RETRY.orders", "ID:2")
	if id, attempt := second.Properties.Get(broker.OriginalMessageID), second.Properties.Get(broker.RetryAttempt); id.Text != "ID:1" || attempt != broker.IntValue(2) {
		t.Errorf("the second retry has id %v and attempt %v", id, attempt)
	}
	forwarded := fail(second, "RETRY.mail.out", "ID:3")
	if id, attempt := forwarded.Properties.Get(broker.OriginalMessageID), forwarded.Properties.Get(broker.RetryAttempt); id.Text != "ID:3" || attempt != broker.IntValue(1) {
		t.Errorf("a forwarded message has id %v and attempt %v", id, attempt)
	}
}

func TestACountAloneEndsAPolicyThatHasOnlyAnAge(t *testing.T) {
	p := policy.Default()
	p.Jitter, p.Delays = policy.JitterNone, []time.Duration{time.Minute}
	p.MaxRetries, p.MaxAge = policy.Unlimited, 10*time.Minute
	rules := Rules{Layout: policy.DefaultLayout, Queues: &policy.Set{}}
	rules.Queues.Add("orders", &p)
	for retries, want := range map[int]policy.Reason{9: "", 10: policy.Stuck} {
		delivery := &broker.Delivery{Queue: "RETRY.orders", Message: &broker.Message{}}
		delivery.Message.Properties.Set(broker.RetryAttempt, broker.IntValue(retries))
		if got := rules.Decide(delivery, testNow, firstRun).GiveUp; got != want {
			t.Errorf("after %d retries: got %q, want %q", retries, got, want)
		}
	}
}

func TestWhatReachedASharedIntakeAfterTheFirstRunIsNotStale(t *testing.T) {
	listed, numbered := dlq.Contents{Listed: true, FormerNumbers: []string{"3", "5"}}, dlq.Contents{LastNumber: 20}
	for name, c := range map[string]struct {
		contents dlq.Contents
		message  broker.Message
		newer    bool
		want     policy.Reason
	}{
		"Classic says newer": {newer: true},
		"nothing is known":   {message: broker.Message{Number: "21", FormerNumber: "4"}, want: policy.Stale},
		"it was empty":       {contents: dlq.Contents{Listed: true}, message: broker.Message{FormerNumber: "4"}},
		"not listed":         {contents: listed, message: broker.Message{FormerNumber: "4"}},
		"listed":             {contents: listed, message: broker.Message{FormerNumber: "5"}, want: policy.Stale},
		"no former number":   {contents: listed, want: policy.Stale},
		"a higher number":    {contents: numbered, message: broker.Message{Number: "100"}},
		"a lower number":     {contents: numbered, message: broker.Message{Number: "9"}, want: policy.Stale},
		"no number":          {contents: numbered, want: policy.Stale},
	} {
		rules := testRules("DLQ")
		rules.FirstContents, c.message.Timestamp = c.contents, firstRun.Add(-time.Minute)
		delivery := &broker.Delivery{Message: &c.message, Newer: c.newer, Failure: broker.Failure{Origin: "orders"}}
		if got := rules.Decide(delivery, testNow, firstRun).GiveUp; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
