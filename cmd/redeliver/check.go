package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"redeliver/redelivery/report"

	"github.com/spf13/cobra"

	"redeliver/config"
)

type checkReport struct {
	Valid    bool             `json:"valid"`
	File     string           `json:"file"`
	Problems []config.Problem `json:"problems,omitempty"`
	Name     string           `json:"name,omitempty"`
	Brokers  []string         `json:"brokers,omitempty"`
	Redis    string           `json:"redis,omitempty"`
	Queues   []checkedQueue   `json:"queues,omitempty"`
	Notes    []string         `json:"notes,omitempty"`
}

type checkedQueue struct {
	Queue  string `json:"queue"`
	Intake string `json:"intake"`
	policySummary
}

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the configuration, offline, and show when each queue gives up",
		Example: `  redeliver check
  redeliver check -c deploy/redeliver.yaml --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			path, _ := configPath(cmd)
			cfg, err := loadConfig(cmd)
			if faults, ok := errors.AsType[*config.Error](err); ok && wantsJSON(cmd) {
				return cmp.Or(printReport(cmd, checkReport{File: path, Problems: faults.Problems}, nil), err)
			}
			if err != nil {
				return err
			}
			return printReport(cmd, newCheckReport(path, cfg), printCheck)
		},
	}
	addJSONFlag(cmd)
	return cmd
}

func newCheckReport(path string, cfg *config.Config) checkReport {
	result := checkReport{Valid: true, File: path, Name: cfg.Name, Brokers: cfg.Broker.URLs(), Redis: cfg.Redis.URL()}
	for _, pattern := range cfg.Queues.Patterns() {
		p, _, _ := cfg.Queues.Match(pattern)
		result.Queues = append(result.Queues, checkedQueue{pattern, cfg.Layout.IntakeOf(pattern), summarisePolicy(p)})
	}
	if cfg.Broker.NeedsConsent() {
		driver := cfg.Broker.Driver()
		result.Notes = append(result.Notes, fmt.Sprintf(
			"`redeliver run` over %s needs `accept_stomp_limits: true` under broker, because %s. "+
				"Set it only if that suits your messages; otherwise use %s.",
			driver.Name, driver.Alters, driver.Alternative))
	}
	if cfg.Redis.Durability == config.DurabilityNone {
		result.Notes = append(result.Notes, "With `durability: none`, a crash of Redis can lose waiting messages.")
	}
	return result
}

func printCheck(w io.Writer, result checkReport) {
	fmt.Fprintf(w, "%s is valid.\n\nName:\t%s\nBroker:\t%s\nRedis:\t%s\n\n",
		report.Printable(result.File), result.Name, strings.Join(result.Brokers, ", "), report.Printable(result.Redis))
	fmt.Fprintln(w, "QUEUE\tWAITS\tLONGEST\tGIVES UP")
	row := func(name string, s policySummary) {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", report.Printable(name), s.Waits, formatWait(s.LongestMS), s.GivesUp.Text)
	}
	for _, queue := range result.Queues {
		row(queue.Queue, queue.policySummary)
		for _, rule := range queue.Causes {
			row(fmt.Sprintf("  cause %.40s", rule.Match), rule.policySummary)
		}
	}
	for _, note := range result.Notes {
		fmt.Fprintf(w, "\nNote: %s\n", note)
	}
}
