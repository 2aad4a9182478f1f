package dlq

import (
	"strings"
	"testing"
)

func TestEndlessCausesShareAGroup(t *testing.T) {
	groups := grouper{}
	for i := range maxGroups + 50 {
		groups.add(DeadLetterInfo{Reason: "exhausted", Cause: strings.Repeat("z", i+1)})
	}
	if sorted := groups.sorted(); len(sorted) != maxGroups+1 || sorted[0].Cause != otherCauses || sorted[0].Count != 50 {
		t.Errorf("got %d groups, first %+v", len(sorted), sorted[0])
	}
}

func TestStatusCodesKeepCausesApart(t *testing.T) {
	groups := grouper{}
	for _, cause := range []string{"HTTP 503 for 123456", "HTTP 503 for 3f2b8c1e-0a4d-4e6f-9b7a-1c2d3e4f5a6b", "HTTP 404 for 123456"} {
		groups.add(DeadLetterInfo{Cause: cause})
	}
	if sorted := groups.sorted(); len(sorted) != 2 || sorted[0].Cause != "HTTP 503 for #" || sorted[1].Cause != "HTTP 404 for 123456" {
		t.Errorf("got %+v", sorted)
	}
}
