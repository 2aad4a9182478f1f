// Command bench measures redeliver beside the broker's own redelivery. docs/performance.md gives the method.
// Progress goes to stderr, and the final table to stdout. It exits 1 if a run failed, not if a target was missed.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"redeliver/test/rig"
)

// bench is one invocation: what was asked for, and what has been found.
type bench struct {
	selection
	runs     int
	scale    float64
	profiles string

	root     *rig.Owner
	builds   []string
	results  []*result
	failures []string
}

func main() {
	b := &bench{root: &rig.Owner{}}
	only := flag.String("only", "", "`names` to run, with commas between; a kind of which none is named runs its default set\n"+choices())
	flag.IntVar(&b.runs, "runs", 0, "timed runs of each contender (default 3, and 1 for the variants)")
	flag.Float64Var(&b.scale, "scale", 1, "multiplies the work of each run")
	flag.StringVar(&b.profiles, "profile", "", "record the last timed run of each contender with perf, in this `folder`")
	flag.Parse()
	log.SetFlags(0)
	var err error
	if b.selection, err = parseSelection(*only); err != nil {
		log.Print(err)
		os.Exit(2)
	}
	if b.runs < 0 || !(b.scale > 0) || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}

	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-interrupted
		b.root.Close()
		os.Exit(1)
	}()

	start := time.Now()
	rig.Binary(b.root)
	machine := describeMachine(b.root)
	log.Print(machine)
	for _, kind := range b.brokers {
		b.runOn(kind)
	}
	b.root.Close()
	log.Printf("\nDone in %s.\n\n", time.Since(start).Round(time.Second))
	b.writeReport(os.Stdout, machine)
	if len(b.failures) > 0 {
		os.Exit(1)
	}
}

// runOn runs one broker's scenarios. Only one broker is up at a time.
func (b *bench) runOn(kind rig.Kind) {
	b.attempt(string(kind), func(t rig.TB) {
		var shared *stage
		for _, s := range b.scenariosOn(kind) {
			if shared == nil && !s.brokerless {
				shared = startStage(t, kind)
				b.builds = append(b.builds, shared.broker.Build(t))
				log.Printf("\n%s", b.builds[len(b.builds)-1])
				for _, who := range b.contendersOf(kind, scenario{}) {
					b.warmUp(shared, who, cycle(usual))
				}
			}
			b.attempt(fmt.Sprintf("%s on %s", s.name, kind), func(t rig.TB) { b.runScenario(t, shared, kind, s) })
		}
	})
}

// runScenario lets the contenders take turns, and a different one begin each round.
func (b *bench) runScenario(t rig.TB, shared *stage, kind rig.Kind, s scenario) {
	start := time.Now()
	found := newResult(s, kind)
	log.Printf("\n%s: %s", found.title(), s.work)
	contenders, run := b.contendersOf(kind, s), s.run
	if s.prepare != nil {
		run = s.prepare(b.newTrial(t, shared, contenders[0], b.scale))
	}
	if s.warmUp {
		for _, who := range contenders {
			b.warmUp(shared, who, run)
		}
	}
	for round := range b.runsOf(s) {
		first := round % len(contenders)
		for _, who := range slices.Concat(contenders[first:], contenders[:first]) {
			b.attempt(fmt.Sprintf("%s, %s, run %d", found.title(), who, round+1), func(t rig.TB) {
				trial := b.newTrial(t, shared, who, b.scale)
				if b.profiles != "" && round == b.runsOf(s)-1 {
					trial.profile = filepath.Join(b.profiles, fmt.Sprintf("%s-%s-%s.data", s.name, kind, who))
				}
				run(trial)
				found.add(trial)
				log.Printf("  %-5s %s", who, trial)
			})
		}
	}
	b.results = append(b.results, found)
	log.Printf("\n%s%s(%s)", figureHeading, found.figureRows(), time.Since(start).Round(time.Second))
}

// warmUp repeats the work untimed until the broker's JIT compiler has little left to do.
func (b *bench) warmUp(shared *stage, who contender, run func(*trial)) {
	const mostRuns, compilerShare = 5, 0.15
	for runs, warm := 0, false; !warm && runs < mostRuns; runs++ {
		warm = true
		b.attempt(fmt.Sprint("warming up ", who), func(t rig.TB) {
			trial := b.newTrial(t, shared, who, b.scale)
			run(trial)
			warm = trial.usage.compiler <= compilerShare*trial.usage.cpu[brokerRole]
			log.Printf("  warming up %s: %s", who, trial.usage)
		})
	}
}

func (b *bench) runsOf(s scenario) int {
	switch {
	case b.runs > 0:
		return b.runs
	case s.variant:
		return 1
	}
	return 3
}

// scope owns what one attempt starts. Its Fatalf ends only that attempt.
type scope struct{ rig.Owner }

type abandoned string

func (s *scope) Fatalf(format string, args ...any) { panic(abandoned(fmt.Sprintf(format, args...))) }

// attempt runs work and stops what it started. A failure is noted, and the benchmark goes on.
func (b *bench) attempt(what string, work func(rig.TB)) {
	s := &scope{}
	b.root.Cleanup(s.Close)
	defer s.Close()
	defer func() {
		switch reason := recover().(type) {
		case nil:
		case abandoned:
			s.Errorf("FAILED: %s: %s", what, reason)
			b.failures = append(b.failures, fmt.Sprintf("%s: %s", what, reason))
		default:
			b.root.Close()
			panic(reason)
		}
	}()
	work(s)
}
