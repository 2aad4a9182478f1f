package e2e

import (
	"strings"
	"testing"

	"redeliver/test/rig"
)

func TestRunAndDoctorRefuseARedisThatCannotBeProved(t *testing.T) {
	t.Parallel()
	s := newEnv(t, "amqp", rig.SharedBroker(t, rig.Classic6))
	s.Redis.Do("ACL", "SETUSER", "default", "-sadd")
	noWait := rig.StartRedis(t, rig.RedisWithWaitAOF(), rig.RedisSettings(`rename-command WAITAOF ""`))

	for url, fix := range map[string]string{s.Redis.URL(): "+sadd", noWait.URL(): "use a Redis that has WAITAOF"} {
		sidecar := rig.LaunchSidecar(t, rig.Config(s.Broker.AMQPURL, url, "queues:\n  "+s.Queue+": {}\n"))
		if exit := sidecar.Wait(); exit != 2 || !strings.Contains(sidecar.Output(), fix) {
			t.Errorf("run: exit %d, want 2 and %q in:\n%s", exit, fix, sidecar.Output())
		}
		doctor := rig.RunCLI(t, "doctor", "--json", "-c", sidecar.ConfigPath)
		if doctor.Exit != 1 || !strings.Contains(doctor.Stdout, fix) {
			t.Errorf("doctor: want exit 1 and %q, got %s", fix, doctor)
		}
	}
}
