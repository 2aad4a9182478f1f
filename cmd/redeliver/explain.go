package main

import (
	"fmt"
	"io"
	"time"

	"redeliver/redelivery/policy"
	"redeliver/redelivery/report"

	"github.com/spf13/cobra"

	"redeliver/config"
)

// maxExplained bounds the list for a policy that only its age ends.
const maxExplained = 10_000

type explanation struct {
	Queue      string `json:"queue"`
	Matched    string `json:"matched"`
	Cause      string `json:"cause,omitempty"`
	Intake     string `json:"intake"`
	DeadLetter string `json:"dead_letter"`
	policySummary
	Limits    []string         `json:"limits"`
	Retries   []explainedRetry `json:"retries"`
	Truncated bool             `json:"truncated"`
}

type explainedRetry struct {
	Retry      int   `json:"retry"`
	MinMS      int64 `json:"min_ms"`
	MaxMS      int64 `json:"max_ms"`
	TotalMinMS int64 `json:"total_min_ms"`
	TotalMaxMS int64 `json:"total_max_ms"`
}

func newExplainCommand() *cobra.Command {
	var cause string
	cmd := &cobra.Command{
		Use:   "explain QUEUE",
		Short: "Show each retry of a queue's policy, and when it gives up",
		Example: `  redeliver explain orders
  redeliver explain orders --cause 'java.net.SocketTimeoutException: Read timed out'`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			report, err := explain(cfg, args[0], cause)
			if err != nil {
				return usageError{err}
			}
			return printReport(cmd, report, printExplanation)
		},
	}
	cmd.Flags().StringVar(&cause, "cause", "", "explain a failure with this cause `text`")
	addJSONFlag(cmd)
	return cmd
}

func explain(cfg *config.Config, queue, cause string) (explanation, error) {
	own, pattern, err := configuredPolicy(cfg, queue)
	if err != nil {
		return explanation{}, err
	}
	p := own.ForCause(cause)
	e := explanation{
		Queue: queue, Matched: pattern, Cause: cause,
		Intake: cfg.Layout.IntakeOf(queue), DeadLetter: cfg.Layout.DeadLetterOf(queue),
		policySummary: summarisePolicy(p), Limits: []string{}, Retries: []explainedRetry{},
	}
	if p == nil {
		return e, nil
	}
	e.Limits = report.Limits(p)
	for r := range p.Timeline() {
		if r.Number > maxExplained {
			e.Truncated = true
			break
		}
		e.Retries = append(e.Retries, explainedRetry{r.Number, r.Min.Milliseconds(), r.Max.Milliseconds(),
			r.MinTotal.Milliseconds(), r.MaxTotal.Milliseconds()})
	}
	return e, nil
}

func printExplanation(w io.Writer, e explanation) {
	fmt.Fprintf(w, "Queue:\t%s\nEntry:\t%s\nIntake:\t%s\nWaits:\t%s\n", e.Queue, e.Matched, e.Intake, e.Waits)
	if len(e.Retries) > 0 {
		fmt.Fprintln(w, "\nRETRY\tEARLIEST\tLATEST\tTOTAL, EARLIEST\tTOTAL, LATEST")
	}
	// Retries with the same bounds share a line, which shows the totals of the last.
	first := 1
	for i, r := range e.Retries {
		if i+1 < len(e.Retries) && e.Retries[i+1].MinMS == r.MinMS && e.Retries[i+1].MaxMS == r.MaxMS {
			continue
		}
		numbers := fmt.Sprint(r.Retry)
		if first < r.Retry {
			numbers = fmt.Sprintf("%d-%d", first, r.Retry)
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", numbers, formatWait(r.MinMS), formatWait(r.MaxMS),
			formatWait(r.TotalMinMS), formatWait(r.TotalMaxMS))
		first = r.Retry + 1
	}
	if e.Truncated {
		fmt.Fprintln(w, "and so on")
	}
	fmt.Fprintf(w, "\nGives up %s. The message then goes to %s.\n", e.GivesUp.Text, e.DeadLetter)
	for _, limit := range e.Limits {
		fmt.Fprintln(w, limit)
	}
	if len(e.Causes) > 0 {
		fmt.Fprintln(w, "\nCAUSE MATCHING\tWAITS\tGIVES UP")
	}
	for _, rule := range e.Causes {
		fmt.Fprintf(w, "%s\t%s\t%s\n", report.Printable(rule.Match), rule.Waits, rule.GivesUp.Text)
	}
}

// configuredPolicy finds the policy of a queue or pattern, or says why it has none.
func configuredPolicy(cfg *config.Config, queue string) (p *policy.Policy, pattern string, err error) {
	if err := policy.CheckPattern(queue); err != nil {
		return nil, "", err
	}
	if cfg.Layout.Reserved(queue) {
		return nil, "", fmt.Errorf("%q is an intake, hold, dead-letter or broker's queue, "+
			"and nothing is redelivered to it", queue)
	}
	p, pattern, ok := cfg.Queues.Match(queue)
	if !ok {
		return nil, "", fmt.Errorf("no entry under queues covers %q, so its failures are not retried: "+
			"`redeliver check` lists the entries", queue)
	}
	return p, pattern, nil
}

// policySummary is a policy as check and explain report it.
type policySummary struct {
	Waits     string        `json:"waits"`
	LongestMS int64         `json:"longest_wait_ms"`
	GivesUp   givingUp      `json:"gives_up"`
	Causes    []ruleSummary `json:"causes,omitempty"`
}

type ruleSummary struct {
	Match string `json:"match"`
	policySummary
}

type givingUp struct {
	Text     string `json:"text"`
	Shortest runEnd `json:"with_shortest_waits"`
	Longest  runEnd `json:"with_longest_waits"`
}

type runEnd struct {
	Retries int           `json:"retries"`
	AfterMS int64         `json:"after_ms"`
	Reason  policy.Reason `json:"reason"`
}

// summarisePolicy takes nil for a failure that is not retried.
func summarisePolicy(p *policy.Policy) policySummary {
	if p == nil {
		never := policy.End{Reason: policy.NotRetryable}
		return policySummary{Waits: "none", GivesUp: newGivingUp(policy.Ending{Shortest: never, Longest: never})}
	}
	s := policySummary{Waits: p.Describe(), LongestMS: p.LongestDelay().Milliseconds()}
	s.GivesUp = newGivingUp(p.Ending())
	for _, rule := range p.Rules {
		s.Causes = append(s.Causes, ruleSummary{rule.Cause.String(), summarisePolicy(rule.Policy)})
	}
	return s
}

func newGivingUp(e policy.Ending) givingUp {
	end := func(e policy.End) runEnd { return runEnd{e.Retries, e.After.Milliseconds(), e.Reason} }
	return givingUp{e.String(), end(e.Shortest), end(e.Longest)}
}

func formatWait(ms int64) string { return policy.FormatDuration(time.Duration(ms) * time.Millisecond) }
