package broker_test

import (
	"testing"
	"time"

	"redeliver/broker"
	"redeliver/broker/artemis"
	"redeliver/broker/classic"
)

func TestExtractFailure(t *testing.T) {
	const cause = "dlqDeliveryFailureCause"
	const rollback = "java.lang.Throwable: Delivery[1] exceeds redelivery policy limit:RedeliveryPolicy {}, cause:"
	for name, c := range map[string]struct {
		extract func(*broker.Message) broker.Failure
		headers []string
		want    broker.Failure
	}{
		"rollback":  {classic.ExtractFailure, []string{cause, rollback + "null", "original-destination", "/queue/a"}, broker.Failure{Origin: "a"}},
		"exception": {classic.ExtractFailure, []string{cause, rollback + "Message Expired"}, broker.Failure{Cause: "Message Expired"}},
		"topic":     {classic.ExtractFailure, []string{"original-destination", "/topic/a"}, broker.Failure{Origin: "a", FromTopic: true}},
		"expired":   {classic.ExtractFailure, []string{cause, "java.lang.Throwable: Message Expired. Expiration:1"}, broker.Failure{Expired: true, Cause: "Message Expired. Expiration:1"}},
		"duplicate": {classic.ExtractFailure, []string{cause, "java.lang.Throwable: duplicate from store for a"}, broker.Failure{Duplicate: true, Cause: "duplicate from store for a"}},
		"consumer":  {classic.ExtractFailure, []string{cause, "x", broker.RetryCause, "a\x00b", broker.RetryAfter, " 1.5", "CamelRedelivered", "true"}, broker.Failure{Cause: "ab", RetryAfter: 1500 * time.Millisecond}},
		"bad wait":  {classic.ExtractFailure, []string{broker.RetryAfter, "NaN", "AMQ_SCHEDULED_DELAY", "9"}, broker.Failure{}},
		"fresher annotation": {artemis.ExtractFailure, []string{
			"_AMQ_ORIG_ADDRESS", "old", "_AMQ_ORIG_MESSAGE_ID", "5", "_AMQ_DUPL_ID", "d",
			"JMS_AMQP_MA_x-opt-ORIG-ADDRESS", "new", "JMS_AMQP_MA_x-opt-ORIG-MESSAGE-ID", "10",
		}, broker.Failure{Origin: "new"}},
		"subscription again": {artemis.ExtractFailure, []string{"_AMQ_ORIG_ADDRESS", "a::s", "_AMQ_ORIG_QUEUE", "s"}, broker.Failure{Origin: "a::s"}},
		"subscription":       {artemis.ExtractFailure, []string{"_AMQ_ORIG_ADDRESS", "a", "_AMQ_ORIG_QUEUE", "s"}, broker.Failure{Origin: "a::s"}},
	} {
		m := &broker.Message{Properties: broker.Properties{{Name: "mine", Value: broker.IntValue(1)}}}
		for i := 0; i < len(c.headers); i += 2 {
			m.Properties.Set(c.headers[i], broker.StringValue(c.headers[i+1]))
		}
		if got := c.extract(m); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
		if len(m.Properties) != 1 || m.Properties[0].Name != "mine" {
			t.Errorf("%s: left %v", name, m.Properties)
		}
	}
}
