package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"
)

func addLogFlags(cmd *cobra.Command) {
	cmd.Flags().String("log-level", "info", "debug, info, warn or error")
	cmd.Flags().String("log-format", "", "text or json (default text on a terminal, json elsewhere)")
}

func newLogger(cmd *cobra.Command) (*zap.Logger, error) {
	level, err := zapcore.ParseLevel(flagText(cmd, "log-level"))
	if err != nil {
		return nil, usageError{fmt.Errorf("--log-level: %w", err)}
	}
	fields := zap.NewProductionEncoderConfig()
	fields.EncodeTime, fields.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(fields)
	switch format := flagText(cmd, "log-format"); {
	case format == "text", format == "" && term.IsTerminal(int(os.Stderr.Fd())):
		encoder = zapcore.NewConsoleEncoder(fields)
	case format != "json" && format != "":
		return nil, usageError{fmt.Errorf("--log-format is %q; use text or json", format)}
	}
	// The text format has its fields as JSON too.
	core := zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(printableJSON(os.Stderr))), level)
	// A flood of one line is thinned: the first 100 each second, then every 100th.
	return zap.New(zapcore.NewSamplerWithOptions(core, time.Second, 100, 100)), nil
}
