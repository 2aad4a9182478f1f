package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"redeliver/config"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/report"

	"github.com/spf13/cobra"

	"redeliver/redelivery/simulate"
)

const policyArgumentHelp = `Each POLICY is a queue in the configuration, a preset (quick, exchange, gmail, mercury),
"default", or settings such as '{delays: [10s, 1m], jitter: full}'. With none, the configuration's queues are
compared or, without a configuration, the default policy and the presets.`

func newSimulateCommand() *cobra.Command {
	cmd := newOutageCommand()
	cmd.Use = "simulate [outage|herd|greylist] [POLICY...]"
	cmd.Short = "Compare policies in a made-up outage, herd or greylist, offline"
	cmd.Long = cmd.Short + ". The default is an outage.\n\n" + policyArgumentHelp
	cmd.Example = `  redeliver simulate outage orders --length 10m
  redeliver simulate herd default --svg herd.svg
  redeliver simulate greylist exchange mercury --servers 2`
	cmd.AddCommand(newOutageCommand(), newHerdCommand(), newGreylistCommand())
	return cmd
}

func newOutageCommand() *cobra.Command {
	s := &simulate.Outage{Messages: 10_000, Length: 3 * time.Minute}
	cmd := newScenarioCommand("outage", "The downstream is away for a time; shown with and without outage mode",
		s, &s.Messages)
	cmd.Example = "  redeliver simulate outage default quick --length 10m --spread 10m"
	cmd.Flags().Var(spanFlag{&s.Length}, "length", "how long the downstream is away")
	cmd.Flags().Var(spanFlag{&s.Spread}, "spread", "the time over which the messages arrive")
	cmd.Flags().Var(spanFlag{&s.Lag}, "lag", "how long a delivery takes to fail")
	return cmd
}

func newHerdCommand() *cobra.Command {
	s := &simulate.Herd{Messages: 10_000, Capacity: 500}
	cmd := newScenarioCommand("herd",
		"Many messages fail together against limited capacity; shown with and without jitter", s, &s.Messages)
	cmd.Example = "  redeliver simulate herd default '{jitter: full}' --capacity 200"
	cmd.Flags().Var(countFlag{&s.Capacity}, "capacity", "the deliveries that the downstream takes in a second")
	return cmd
}

func newGreylistCommand() *cobra.Command {
	s := &simulate.Greylist{Messages: 100, Wait: 5 * time.Minute, Window: 4 * time.Hour, Servers: 1}
	cmd := newScenarioCommand("greylist",
		"A receiver refuses first contact, accepts after a wait, and forgets after a window", s, &s.Messages)
	cmd.Example = "  redeliver simulate greylist exchange mercury --wait 5m --servers 2"
	cmd.Flags().Var(spanFlag{&s.Wait}, "wait", "how long after first contact the receiver accepts")
	cmd.Flags().Var(spanFlag{&s.Window}, "window", "how long after first contact the receiver forgets")
	cmd.Flags().Var(countFlag{&s.Servers}, "servers",
		"the receiver's servers, which share no state and are tried in turn")
	return cmd
}

func newScenarioCommand(name, short string, scenario simulate.Scenario, messages *int) *cobra.Command {
	var seed uint64
	var svgPath string
	cmd := &cobra.Command{
		Use:   name + " [POLICY...]",
		Short: short,
		Long:  short + ".\n\n" + policyArgumentHelp,
		Args:  cobra.MaximumNArgs(maxCandidates),
		RunE: func(cmd *cobra.Command, args []string) error {
			candidates, err := chooseCandidates(cmd, args)
			if err != nil {
				return usageError{err}
			}
			result, err := simulate.Run(cmd.Context(), scenario, candidates, seed)
			if err != nil {
				return err
			}
			if svgPath != "" {
				if err := saveChart(svgPath, result); err != nil {
					return err
				}
			}
			return printReport(cmd, result, printSimulation)
		},
	}
	cmd.Flags().Var(countFlag{messages}, "messages", "how many messages to send")
	cmd.Flags().Uint64Var(&seed, "seed", 1, "the same seed gives the same result")
	cmd.Flags().StringVar(&svgPath, "svg", "", "also draw the chart in this `file`")
	addJSONFlag(cmd)
	return cmd
}

func saveChart(path string, result simulate.Report) error {
	// A slip such as `--svg redeliver.yaml` must not cost a file.
	if info, err := os.Stat(path); err == nil && info.Size() > 0 && !strings.EqualFold(filepath.Ext(path), ".svg") {
		return usageError{fmt.Errorf("%s exists and is not an .svg file: name another with --svg", path)}
	}
	var chart bytes.Buffer
	if err := result.WriteSVG(&chart); err != nil {
		return err
	}
	return os.WriteFile(path, chart.Bytes(), 0o644)
}

func printSimulation(w io.Writer, result simulate.Report) {
	fmt.Fprintf(w, "%s\n\n", result.Scenario)
	fmt.Fprintln(w,
		"POLICY\tDELIVERED\tGIVEN UP\tFAILED DELIVERIES\tPEAK RETRIES/S\tIN 100 MS\tMEDIAN WAIT\tLONGEST WAIT")
	for _, r := range result.Results {
		fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%d\t%d\t%s\t%s\n", r.Policy, r.Delivered, r.GivenUp, r.FailedDeliveries,
			r.PeakPerSecond, r.Burst, simulate.Wait(r.MedianMS), simulate.Wait(r.LastMS))
	}
	fmt.Fprintf(w, "Waits run from %s to delivery.\n\n%s", result.WaitsFrom, result.TextChart())
}

const (
	maxCandidates = 8
	longestSpan   = 30 * 24 * time.Hour
)

func chooseCandidates(cmd *cobra.Command, names []string) ([]simulate.Candidate, error) {
	cfg, err := loadConfig(cmd)
	if _, named := configPath(cmd); err != nil && (named || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	switch {
	case len(names) > 0:
	case cfg == nil:
		names = builtInPolicies()
	default:
		names = cfg.Queues.Patterns()
		if len(names) > maxCandidates {
			cmd.PrintErrf("Showing the first %d of %d queues. Name others to see them.\n", maxCandidates, len(names))
			names = names[:maxCandidates]
		}
	}
	var candidates []simulate.Candidate
	for _, name := range names {
		p, err := namedPolicy(cfg, name)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, simulate.Candidate{Name: report.Printable(name), Policy: p})
	}
	return candidates, nil
}

func builtInPolicies() []string { return append([]string{"default"}, policy.PresetNames()...) }

// namedPolicy prefers a configuration's own entry to a preset, and a preset to a wildcard.
func namedPolicy(cfg *config.Config, name string) (*policy.Policy, error) {
	switch {
	case cfg != nil && slices.Contains(cfg.Queues.Patterns(), name):
	case strings.HasPrefix(name, "{") || strings.Contains(name, ": "):
		return config.ParsePolicy(name)
	case name == "default":
		return config.ParsePolicy("{}")
	case slices.Contains(policy.PresetNames(), name):
		return config.ParsePolicy("preset: " + name)
	case cfg == nil:
		return nil, fmt.Errorf("%q is no scenario (outage, herd, greylist) or built-in policy (%s), "+
			"and there is no configuration to find a queue in", name, strings.Join(builtInPolicies(), ", "))
	}
	p, _, err := configuredPolicy(cfg, name)
	return p, err
}

// spanFlag is a stretch of simulated time, written as in the configuration.
type spanFlag struct{ into *time.Duration }

func (f spanFlag) Type() string   { return "duration" }
func (f spanFlag) String() string { return policy.FormatDuration(*f.into) }

func (f spanFlag) Set(text string) (err error) {
	*f.into, err = policy.ParseDuration(text)
	if *f.into > longestSpan {
		return fmt.Errorf("the limit is %s", policy.Words(longestSpan))
	}
	return err
}

// countFlag is a number of simulated things.
type countFlag struct{ into *int }

func (f countFlag) Type() string   { return "number" }
func (f countFlag) String() string { return strconv.Itoa(*f.into) }

func (f countFlag) Set(text string) (err error) {
	if *f.into, err = strconv.Atoi(text); err != nil || *f.into < 1 || *f.into > simulate.MaxMessages {
		return fmt.Errorf("give a whole number from 1 to %d", simulate.MaxMessages)
	}
	return nil
}
