package policy

import "testing"

func TestLayout(t *testing.T) {
	l := DefaultLayout
	shared := Layout{SharedIntake: "failed", DeadLetter: "{queue}.dead", Hold: l.Hold}
	origin := func(l Layout, intake string) string { queue, _ := l.OriginOf(intake); return queue }
	for _, c := range [][2]string{
		{l.IntakeOf("mail.>"), "RETRY.mail.>"}, {l.HoldOf("a"), "HOLD.a"},
		{l.DeadLetterOf("events::audit"), "DEAD.audit"},
		{shared.IntakeOf("a"), "failed"}, {shared.DeadLetterOf("a"), "a.dead"},
		{origin(l, "RETRY.a.b"), "a.b"}, {origin(l, "RETRY."), ""}, {origin(l, "a"), ""},
		{origin(shared, "failed"), ""},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
	for name, want := range map[string]bool{
		"RETRY.a": true, "DEAD.a": true, "HOLD.a": true, "ActiveMQ.DLQ": true, "DLQ": true, "DLQ.a": true,
		"ExpiryQueue":             true,
		"ActiveMQ.Advisory.Queue": true, "x::DEAD.a": true, "orders": false, "RETRYING": false, "DEADLINE.a": false,
		"a::b": false,
	} {
		if l.Reserved(name) != want {
			t.Errorf("Reserved(%q) is not %v", name, want)
		}
	}
	if !shared.Reserved("failed") || !shared.Reserved("a.dead") || shared.Reserved("RETRY.a") {
		t.Error("a custom layout reserves the wrong names")
	}
}
