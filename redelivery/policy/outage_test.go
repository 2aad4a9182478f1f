package policy

import (
	"encoding/json"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// How outage mode fares over whole outages is tested in package simulate.

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func heldQueue(t *testing.T) (OutageState, Observation) {
	t.Helper()
	state, _ := Step(OutageState{}, Observation{Now: epoch})
	o := Observation{Now: epoch.Add(sec), Counts: Counts{Released: 50, Refailed: 50, FirstFailures: 50}, Waiting: 50,
		Due: 50}
	state, gate := Step(state, o)
	if gate != (Gate{Held: true}) {
		t.Fatalf("50 of 50 retries failed, and the gate is %+v", gate)
	}
	return state, o
}

func TestHeldQueueProbesOnlyWithWhatIsDue(t *testing.T) {
	state, o := heldQueue(t)
	for _, step := range []struct{ due, released, want int64 }{{0, 50, 0}, {50, 50, 1}, {50, 50, 1}, {49, 51, 0}} {
		o.Now, o.Due, o.Released = o.Now.Add(3*sec), step.due, step.released
		var gate Gate
		if state, gate = Step(state, o); gate != (Gate{Held: true, Release: step.want}) {
			t.Errorf("%+v: %+v", step, gate)
		}
	}
}

func TestOutageStartsAfreshAfterLostData(t *testing.T) {
	for name, lose := range map[string]func(*OutageState, *Observation){
		"totals":  func(_ *OutageState, o *Observation) { o.Counts = Counts{} },
		"clock":   func(_ *OutageState, o *Observation) { o.Now = epoch.Add(-hour) },
		"version": func(s *OutageState, _ *Observation) { s.Version++ },
	} {
		state, o := heldQueue(t)
		lose(&state, &o)
		if _, gate := Step(state, o); gate.Held {
			t.Errorf("still held after a change of %s", name)
		}
	}
}

// Whatever came before, a queue whose retries all succeed is emptied and opened.
func TestOutageAlwaysEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var state OutageState
		var gate Gate
		o := Observation{Now: epoch}
		step := func(after time.Duration) {
			o.Now = o.Now.Add(after)
			state, gate = Step(state, o)
			stored, err := json.Marshal(state)
			var loaded OutageState
			if err != nil || json.Unmarshal(stored, &loaded) != nil || loaded != state {
				t.Fatalf("%+v came back as %+v: %v", state, loaded, err)
			}
			if gate.Release < 0 || gate.Release > o.Waiting {
				t.Fatalf("%+v with %d waiting", gate, o.Waiting)
			}
			released := gate.Release
			if !gate.Held {
				released = o.Due
			}
			o.Released, o.Waiting, o.Due = o.Released+released, o.Waiting-released, max(o.Due-released, 0)
		}
		for range rapid.IntRange(1, 60).Draw(t, "steps") {
			first, again := rapid.Int64Range(0, 300).Draw(t, "first"), rapid.Int64Range(0,
				o.Released-o.Refailed).Draw(t, "again")
			o.FirstFailures, o.Refailed, o.Waiting = o.FirstFailures+first, o.Refailed+again, o.Waiting+first+again
			o.Due = rapid.Int64Range(0, o.Waiting).Draw(t, "due")
			step(time.Duration(rapid.IntRange(0, 200).Draw(t, "seconds")) * sec)
		}
		for range 120 {
			o.Due = o.Waiting
			step(15 * sec)
		}
		if gate.Held || o.Waiting > 0 {
			t.Fatalf("%d wait in %+v", o.Waiting, state)
		}
	})
}
