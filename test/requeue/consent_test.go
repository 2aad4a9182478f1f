package requeue

import (
	"strings"
	"testing"

	"redeliver/test/rig"
)

func TestNothingIsMovedOverSTOMPWithoutConsent(t *testing.T) {
	t.Parallel()
	s := newSite(t, "stomp", rig.SharedBroker(t, rig.Classic6))
	config := strings.Replace(s.config(rig.StartRedis(s), s.queue, ""), "limits: true", "limits: false", 1)
	path := rig.WriteConfig(s, config)
	for source, args := range map[string][]string{
		s.dead():   {"requeue", s.queue, "--from", "dead", "--yes", "--broker", s.broker.STOMPURL},
		s.queue:    {"requeue", s.queue, "--yes", "-c", path},
		s.intake(): {"drain", s.queue, "--yes", "-c", path},
	} {
		s.judge.Send(s, source, rig.Text("order").With("cents", rig.Int(5)))
		s.wantText(s.run(2, args...).Stderr, "--accept-stomp-limits", "accept_stomp_limits: true", "amqp://")
		want(s, "the property in "+source, s.judge.Browse(s, source)[0].Properties["cents"], rig.Int(5))

		s.run(0, append(args, "--accept-stomp-limits")...)
		want(s, "the moved property", s.judge.Receive(s, s.queue, 1)[0].Properties["cents"], rig.String("5"))
	}
}
