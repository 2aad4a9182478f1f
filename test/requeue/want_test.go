package requeue

import (
	"slices"
	"strconv"
	"strings"

	"redeliver/test/rig"
)

func want[Value comparable](s env, what string, got, want Value) {
	s.Helper()
	if got != want {
		s.Errorf("%s is %v, want %v", what, got, want)
	}
}

func (s env) wantCount(queue string, want int) {
	s.Helper()
	if got := s.Broker.Count(s, queue); got != want {
		s.Errorf("%s has %d messages, want %d", queue, got, want)
	}
}

func (s env) wantText(got string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			s.Errorf("%q is not in:\n%s", part, got)
		}
	}
}

// take empties a queue with a JMS consumer, checks that each message is clean and whole, and returns their numbers.
func (s env) take(queue string) []int {
	s.Helper()
	count := s.Broker.Count(s, queue)
	consumer := s.Judge.Consume(s, rig.ConsumerOptions{Queue: queue, Lean: true})
	defer consumer.Stop()
	// Each step has the rig's patience to itself.
	for step := 10_000; step < count; step += 10_000 {
		consumer.AwaitProcessed(step)
	}
	return s.numbers(consumer.AwaitProcessed(count))
}

func (s env) numbers(deliveries []rig.Delivery) []int {
	s.Helper()
	var numbers []int
	for _, d := range deliveries {
		if d.Redelivered || d.Checksum != rig.NumberedChecksum(d.Seq, rig.DefaultSize) {
			s.Fatalf("a message is marked redelivered or changed: %+v", d)
		}
		numbers = append(numbers, d.Seq)
	}
	return numbers
}

func span(first, count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = first + i
	}
	return numbers
}

func (s env) wantNumbers(got []int, spans ...[]int) {
	s.Helper()
	if want := slices.Concat(spans...); !slices.Equal(got, want) {
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		s.Errorf("got %d messages, want %d; from position %d they are %v, want %v", len(got), len(want), at, got[at:min(at+5, len(got))], want[at:min(at+5, len(want))])
	}
}

// wantUntouched checks that a queue has these numbers, in order, none of them marked or sent anew.
func (s env) wantUntouched(queue string, spans ...[]int) {
	s.Helper()
	s.wantCount(queue, len(slices.Concat(spans...)))
	var numbers []int
	for _, m := range s.Judge.Receive(s, queue, len(slices.Concat(spans...))) {
		if m.Redelivered || m.Property("OriginalMessageId") != "" {
			s.Fatalf("a message that was to stay was touched: %+v", m)
		}
		number, _ := strconv.Atoi(m.Property("seq"))
		numbers = append(numbers, number)
	}
	s.wantNumbers(numbers, spans...)
}
