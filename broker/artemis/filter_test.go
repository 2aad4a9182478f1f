package artemis

import (
	"testing"

	"redeliver/broker"
)

func TestSurelyMatches(t *testing.T) {
	message := &broker.Message{Priority: 4, Properties: broker.Properties{
		{Name: "region", Value: broker.StringValue("o'z")}, {Name: "cents", Value: broker.IntValue(1250)},
		{Name: "rush", Value: broker.Value{Kind: broker.Boolean, Text: "true"}},
		{Name: "rate", Value: broker.Value{Kind: broker.Double, Text: "NaN"}},
		{Name: "share", Value: broker.Value{Kind: broker.Float, Text: "0.1"}},
		{Name: "AMQPriority", Value: broker.IntValue(9)}, {Name: "the-code", Value: broker.StringValue("a.5%\nb")},
	}}
	for want, filters := range map[bool][]string{
		true: {
			"region = 'o''z'", "region <> 'eu'", "region in ('eu','o''z')", "region IS NOT NULL", "cents > -0.5",
			"cents>=1250 AND (absent = 1 OR rush = TRUE)", "cents = 1 AND cents = 2 OR cents < 2000",
			"region LIKE 'o%'", "region like '___'", "region NOT LIKE 'o'", "cents NOT LIKE '1%'",
			`"the-code" LIKE 'a._\%%' ESCAPE '\'`, "region NOT IN ('eu')", "absent IS NULL", "rush", "NOT NOT rush",
			"NOT (cents = 1)", "NOT (absent = 1 AND cents = 1)", "cents <> '1250'", "share > 0.1",
			"cents BETWEEN 1 AND 1250 AND rush", "cents NOT BETWEEN 1 AND 2", "NOT (region BETWEEN 1 AND 2)",
			"AMQPriority = 4", "AMQDurable = 'DURABLE'", "AMQSize > 1 OR rush",
		},
		false: {
			"region = 'eu'", "absent <> 'eu'", "region > 'a'", "cents = '1250'", "rate < 1", "NOT (rate > 1)",
			"cents = 1 AND (cents = 2 OR cents < 2000)", "NOT (cents = 1250)", "NOT cents = 1 OR cents = 1",
			"cents = 01250", "cents = 1250 + 1", "cents > 1 -2", "AMQPriority = 9", "region IS NULL",
			"region NOT IN ('o''z')", "(cents = 1250", "cents IN (", "", "cents NOT IN ('1')", "NOT rush",
			"region LIKE 'o'", "region LIKE 'o.z'", "region LIKE 'o!%' ESCAPE '!'", "cents LIKE '1%'",
			"absent NOT LIKE 'a'", "NOT (absent = 1)", "NOT (absent = 1 OR cents = 1)", "absent NOT BETWEEN 1 AND 2",
			"region NOT BETWEEN 1 AND 2", "cents BETWEEN 1 AND 2", "share = 0.1", "AMQSize IS NULL",
			"NOT (AMQSize > 1)", "NOT (cents = other)", "NOT region LIKE 'x'", "TRUE IS NULL",
		},
	} {
		for _, filter := range filters {
			if got := surelyMatches(filter, message, false); got != want {
				t.Errorf("%s: got %t", filter, got)
			}
			if want && !canMatch(filter, false) {
				t.Errorf("%s matches a message, yet is said to match none", filter)
			}
		}
	}
	for filter, want := range map[string]bool{
		"cents > 0": false, "region = 'o''z'": true, "cents LIKE '12%'": true, "destination IS NULL": false,
	} {
		if got := surelyMatches(filter, message, true); got != want {
			t.Errorf("%s, as strings: got %t", filter, got)
		}
	}
}

func TestFiltersThatNoRetryIsCertainToMatch(t *testing.T) {
	for filter, want := range map[string][2]bool{
		"size = 1": {true, false}, "rush": {true, false}, "region = 'eu'": {true, true}, "size <> 1": {true, true},
		"AMQSize > 1": {}, "id % 2 = 0": {}, "a = b": {}, "region = 'eu' AND JMSType = 'x'": {},
	} {
		if got := [2]bool{canMatch(filter, false), canMatch(filter, true)}; got != want {
			t.Errorf("%s, typed and as strings: got %v", filter, got)
		}
	}
}
