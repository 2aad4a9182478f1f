package policy

import (
	"strings"
	"testing"
)

func TestCheckQueueName(t *testing.T) {
	for _, name := range []string{"orders", "a.b-c_d", "events::audit", "commandes reçues",
		"Consumer.A.VirtualTopic.x",
		"a/b", "n#1"} {
		if err := CheckQueueName(name); err != nil {
			t.Error(err)
		}
	}
	for _, name := range []string{
		"", "a.>", "*", "a*", "a.#", "a,b", "a?consumer.exclusive=true", "a\nb", "a\x00", "\xff", "a\u202eb", " a",
		"topic://a", "queue://a", "/topic/a", "ID:host-1", "::a", "a::", "a::b::c", "a::#", "a.#::b",
		strings.Repeat("a", 1001),
	} {
		if CheckQueueName(name) == nil {
			t.Errorf("accepted %.20q", name)
		}
	}
	if CheckPattern("*.a.>") != nil || CheckPattern("a.>.b") == nil || CheckPattern("a*") == nil {
		t.Error("CheckPattern misplaces wildcards")
	}
}
