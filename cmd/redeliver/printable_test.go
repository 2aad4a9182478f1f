package main

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func TestNoControlReachesTheTerminal(t *testing.T) {
	const control = "\u009b"
	path := filepath.Join(t.TempDir(), control+".yaml")
	for _, args := range [][]string{
		{"init", "-c", path}, {"check", "-c", path}, {"check", "--json", "-c", path}, {"check", "--" + control},
	} {
		output, _ := exec.Command("redeliver", args...).CombinedOutput()
		if bytes.Contains(output, []byte(control)) || !bytes.Contains(output, []byte(`\u009b`)) {
			t.Errorf("%q printed %q", args, output)
		}
	}
}

func TestJSONKeepsItsValueAndLosesItsControls(t *testing.T) {
	const text = "é€😀 \\\u009b2J\u0080\u009f\x7f\x1b\u202e\U000e0041"
	const want = `"é€😀 \\\u009b2J\u0080\u009f\u007f\u001b\u202e\udb40\udc41"`
	encoded, err := json.Marshal(text)
	if err != nil {
		t.Fatal(err)
	}
	for size := 1; size <= len(encoded); size++ {
		var out bytes.Buffer
		w := printableJSON(&out)
		for chunk := range slices.Chunk(encoded, size) {
			if n, err := w.Write(chunk); n != len(chunk) || err != nil {
				t.Fatalf("wrote %d of %d bytes: %v", n, len(chunk), err)
			}
		}
		var got string
		if err := json.Unmarshal(out.Bytes(), &got); err != nil || got != text || out.String() != want {
			t.Fatalf("in writes of %d bytes: %q, %v", size, out.String(), err)
		}
	}
}
