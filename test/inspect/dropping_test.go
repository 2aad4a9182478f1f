package inspect

import (
	"fmt"
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker/artemis"
	"redeliver/broker/check"
	"redeliver/test/rig"
)

func TestDoctorFindsDisabledAndPurgingQueues(t *testing.T) {
	t.Parallel()
	b, disabled, purging := rig.SharedBroker(t, rig.Artemis), rig.NewQueue(), rig.NewQueue()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	conn, err := goamqp.Dial(t.Context(), b.AMQPURL, &goamqp.ConnOptions{SASLType: goamqp.SASLTypeAnonymous()})
	must(err)
	defer conn.Close()
	session, err := conn.NewSession(t.Context(), nil)
	must(err)
	management, err := session.NewSender(t.Context(), artemis.ManagementAddress, nil)
	must(err)
	for queue, setting := range map[string]string{disabled: `"enabled":false`, purging: `"purge-on-no-consumers":true`} {
		settings := fmt.Sprintf(`{"name":%q,"routing-type":"ANYCAST","auto-create-address":true,%s}`, queue, setting)
		must(management.Send(t.Context(), &goamqp.Message{
			Value:                 fmt.Sprintf("[%q]", settings),
			ApplicationProperties: map[string]any{"_AMQ_ResourceName": "broker", "_AMQ_OperationName": "createQueue"},
		}, nil))
	}
	queues := fmt.Sprintf("{%s: {}, %s: {}}", disabled, purging)
	d := diagnose(t, setUp{url: b.AMQPURL, management: rig.AsAdmin(b.JolokiaURL), redis: rig.StartRedis(t), queues: queues}, 1)
	d.has(disabled, "dropped sends", check.Failed, "is disabled")
	d.has(purging, "dropped sends", check.Failed, "purge-on-no-consumers")
}
