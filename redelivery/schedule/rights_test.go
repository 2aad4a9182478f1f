package schedule

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEveryCommandInTheSourceIsChecked(t *testing.T) {
	// The client's methods that are named otherwise than their command, or have none that every set-up needs.
	methods := map[string]string{"ZRANGEWITHSCORES": "ZRANGE", "CONFIGGET": "", "DO": "", "EXEC": "",
		"RECEIVETIMEOUT": ""}
	for files, call := range map[string]string{
		"lua/*.lua": `call\w*\('([A-Z]+)'`,
		"*.go":      `\b(?:master|pipe|subscription)\.(\w+)\(ctx`,
	} {
		paths, err := filepath.Glob(files)
		check(t, err)
		found := 0
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			source, err := os.ReadFile(path)
			check(t, err)
			for _, match := range regexp.MustCompile(call).FindAllStringSubmatch(string(source), -1) {
				found++
				command := strings.ToUpper(match[1])
				if renamed, ok := methods[command]; ok {
					command = renamed
				}
				if _, listed := commands[command]; !listed && command != "" {
					t.Errorf("%s runs %s: add it to the commands in proof.go", path, command)
				}
			}
		}
		if found == 0 {
			t.Errorf("no command found in %s", files)
		}
	}
}
