// Package audit finds the retry settings of Camel, ActiveMQ Classic, Artemis and Qpid JMS in a project and
// works out their worst case.
//
// A file's reader yields declarations, whose values are still text. Placeholders are then filled,
// the product's own formula gives the waits, and the waits give the findings.
package audit

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"redeliver/redelivery/audit/model"
)

// Severity says whether a finding should stop a build. Only Danger does.
type Severity string

// The severities.
const (
	Danger  Severity = "danger"
	Warning Severity = "warning"
	Unknown Severity = "unknown"
)

// Finding is one thing wrong with a policy, or not known about it.
type Finding struct {
	model.Place
	Severity Severity `json:"severity"`
	Rule     string   `json:"rule"`
	Message  string   `json:"message"`
}

// Setting is one value as written, with its placeholders filled.
type Setting struct {
	model.Place
	Name  string `json:"name"`
	Value string `json:"value"`
	// From is where a placeholder's value was found.
	From *model.Place `json:"from,omitempty"`
}

// Policy is one group of retry settings and what it leads to.
type Policy struct {
	model.Place
	Product   model.Product `json:"product"`
	Settings  []Setting     `json:"settings"`
	WorstCase string        `json:"worst_case"`
	Unlimited bool          `json:"unlimited"`
	// Retries and LongestWaitMS are nil when unknown or without bound.
	Retries       *int      `json:"retries"`
	LongestWaitMS *int64    `json:"longest_wait_ms"`
	Findings      []Finding `json:"findings"`
	// Equivalent is a `queues:` entry in YAML, or empty when a value is unknown.
	Equivalent string `json:"equivalent,omitempty"`
	// KeepsOrder is true if no later message passes one that is being retried.
	KeepsOrder bool `json:"keeps_order"`
	// Stock is true for Artemis's own defaults.
	Stock bool `json:"stock"`
	// totalWait is in milliseconds, and 0 if the retries do not end.
	totalWait float64
}

// Problem is a file that may hold retry settings and could not be read, or a setting that was not understood.
type Problem struct {
	model.Place
	Message string `json:"message"`
}

// Report is the result of an audit.
type Report struct {
	Files    int       `json:"files"`
	Dangers  int       `json:"dangers"`
	Warnings int       `json:"warnings"`
	Unknowns int       `json:"unknowns"`
	Policies []Policy  `json:"policies"`
	Problems []Problem `json:"problems"`
}

// Run audits files and folders. It fails only if a path does not exist or ctx ends.
func Run(ctx context.Context, paths []string) (Report, error) {
	project, err := openProject(paths)
	if err != nil {
		return Report{}, err
	}
	perFile := make([]fileContents, len(project.files))
	var readers errgroup.Group
	var taken atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		readers.Go(func() error {
			var reader fileReader
			for i := taken.Add(1) - 1; i < int64(len(perFile)) && ctx.Err() == nil; i = taken.Add(1) - 1 {
				perFile[i] = project.contents(&reader, project.files[i])
			}
			return ctx.Err()
		})
	}
	if err := readers.Wait(); err != nil {
		return Report{}, err
	}

	report := Report{Files: len(project.files), Policies: []Policy{}}
	values := newPropertyIndex(project)
	var all []*model.Declaration
	for _, file := range perFile {
		all = append(all, file.declarations...)
	}
	all = slices.DeleteFunc(all, func(d *model.Declaration) bool { return d.Unrelated })
	for _, d := range all {
		if !d.BareProperties && ctx.Err() == nil {
			report.add(values.judge(d))
		}
	}
	// Properties that fill a placeholder were judged there, by the product that reads them.
	for _, d := range all {
		if d.BareProperties && !values.fillsPlaceholder(d) {
			report.add(values.judge(d))
		}
	}
	slices.SortStableFunc(report.Policies, func(a, b Policy) int { return a.Compare(b.Place) })
	report.Problems = slices.AppendSeq([]Problem{}, maps.Values(project.problems))
	for _, file := range perFile {
		report.Problems = append(report.Problems, file.unread(values.used)...)
	}
	slices.SortStableFunc(report.Problems, func(a, b Problem) int { return a.Compare(b.Place) })
	report.Problems = slices.Compact(report.Problems)
	return report, ctx.Err()
}

func (r *Report) add(policies []Policy) {
	for _, p := range policies {
		if len(p.Settings) == 0 && len(p.Findings) == 0 {
			continue
		}
		r.Policies = append(r.Policies, p)
		for _, f := range p.Findings {
			switch f.Severity {
			case Danger:
				r.Dangers++
			case Warning:
				r.Warnings++
			case Unknown:
				r.Unknowns++
			}
		}
	}
}
