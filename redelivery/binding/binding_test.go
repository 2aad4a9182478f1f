package binding

import (
	"testing"
	"time"

	"redeliver/broker"
	"redeliver/broker/amqp"
)

func TestOnlyAListOfEndpointsVouchesForABroker(t *testing.T) {
	address := func(hosts ...string) string {
		options := broker.Options{Driver: amqp.NewDriver()}
		for _, host := range hosts {
			options.Endpoints = append(options.Endpoints, broker.Endpoint{Address: host + ":5672"})
		}
		return broker.NewClient(options).Address()
	}
	for _, c := range []struct {
		one, other string
		same       bool
	}{
		{address("activemq"), address("activemq"), false},
		{address("a", "b"), address("b", "a"), true},
		{address("a", "[::1]"), address("[::1]"), true},
		{address("a"), address("a", "b"), true},
		{address("a", "b"), address("aa", "c"), false},
	} {
		if same := sameFailoverList(c.one, c.other); same != c.same {
			t.Errorf("%q and %q: got %t", c.one, c.other, same)
		}
	}
}

func TestASharerHasAnotherScheduleAndACommonIntake(t *testing.T) {
	joined := time.Now()
	before, after := joined.Add(-time.Second), joined.Add(time.Second)
	own := Reader{Name: "shop", Token: "ours", Intakes: []string{"RETRY.orders", "RETRY.mail.>"}}
	for about, c := range map[string]struct {
		name, token, intake string
		time                time.Time
		shared              string
	}{
		"a sibling":               {"shop", "ours", "RETRY.orders", after, ""},
		"before Redis was wiped":  {"shop", "old", "RETRY.orders", before, ""},
		"another intake":          {"other", "theirs", "RETRY.billing", after, ""},
		"another name":            {"other", "theirs", "RETRY.orders", before, "RETRY.orders"},
		"another Redis":           {"shop", "theirs", "RETRY.orders", after, "RETRY.orders"},
		"under our wildcard":      {"other", "theirs", "RETRY.mail.eu", after, "RETRY.mail.eu"},
		"ours under its wildcard": {"other", "theirs", "RETRY.*", after, "RETRY.orders"},
	} {
		other := Reader{Name: c.name, Token: c.token, Intakes: []string{c.intake}, Time: c.time}
		sharers := sharersAmong([]Reader{own, other}, own, joined)
		if c.shared == "" && len(sharers) > 0 || c.shared != "" && sharers.Problem(c.shared) == "" {
			t.Errorf("%s: got %+v", about, sharers)
		}
		if problem := sharers.Problem("RETRY.billing"); problem != "" {
			t.Errorf("%s: %s", about, problem)
		}
	}
}
