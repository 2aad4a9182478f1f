package conformance

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"redeliver/test/rig"
)

var update = flag.Bool("update", false, "rewrite the table in docs/fidelity.md")

func TestTheManualShowsWhatTheSuitePins(t *testing.T) {
	var table strings.Builder
	table.WriteString("| Message | Classic, OpenWire | Classic, AMQP | Classic, STOMP | Artemis, AMQP | Artemis, STOMP |\n|---|---|---|---|---|---|\n")
	for _, c := range testCases() {
		fmt.Fprintf(&table, "| %s | %s | %s | %s | %s | %s |\n", c.name, c.overOpenWire().label, c.expect[0].label, c.expect[1].label, c.expect[2].label, c.expect[3].label)
	}
	path := filepath.Join(rig.Root(), "docs", "fidelity.md")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	shown := regexp.MustCompile(`(?m)^\| Message \|.*\n(\|.*\n)*`)
	if *update {
		page = shown.ReplaceAllLiteral(page, []byte(table.String()))
		if err := os.WriteFile(path, page, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if string(shown.Find(page)) != table.String() {
		t.Error("the table in docs/fidelity.md is out of date: go test ./test/conformance -run Manual -update")
	}
}
