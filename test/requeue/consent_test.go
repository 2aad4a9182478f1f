package requeue

import (
	"strings"
	"testing"

	"redeliver/test/rig"
)

func TestNothingIsMovedOverSTOMPWithoutConsent(t *testing.T) {
	t.Parallel()
	s := newEnv(t, "stomp", rig.SharedBroker(t, rig.Classic6))
	config := strings.Replace(s.config(rig.StartRedis(s), s.Queue, ""), "limits: true", "limits: false", 1)
	path := rig.WriteConfig(s, config)
	for source, args := range map[string][]string{
		s.Dead():   {"requeue", s.Queue, "--from", "dead", "--yes", "--broker", s.Broker.STOMPURL},
		s.Queue:    {"requeue", s.Queue, "--yes", "-c", path},
		s.Intake(): {"drain", s.Queue, "--yes", "-c", path},
	} {
		s.Judge.Send(s, source, rig.Text("order").With("cents", rig.Int(5)))
		s.wantText(s.RunCLI(2, args...).Stderr, "--accept-stomp-limits", "accept_stomp_limits: true", "amqp://")
		want(s, "the property in "+source, s.Judge.Browse(s, source)[0].Properties["cents"], rig.Int(5))

		s.RunCLI(0, append(args, "--accept-stomp-limits")...)
		want(s, "the moved property", s.Judge.Receive(s, s.Queue, 1)[0].Properties["cents"], rig.String("5"))
	}
}
