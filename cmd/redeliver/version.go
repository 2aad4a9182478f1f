package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// releaseVersion is set by the linker in `make dist` and in the Dockerfile.
var releaseVersion string

type versionReport struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// version falls back on what Go stamped from the checkout's tag or commit.
func version() string {
	stamped := ""
	if build, ok := debug.ReadBuildInfo(); ok {
		stamped = build.Main.Version
	}
	return cmp.Or(releaseVersion, stamped, "unknown")
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Example: `  redeliver version
  redeliver version --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report := versionReport{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			return printReport(cmd, report, func(w io.Writer, r versionReport) {
				fmt.Fprintf(w, "redeliver %s (%s, %s)\n", r.Version, r.Go, r.Platform)
			})
		},
	}
	addJSONFlag(cmd)
	return cmd
}
