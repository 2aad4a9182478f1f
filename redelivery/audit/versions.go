package audit

import (
	"cmp"
	"fmt"
	"math"

	"redeliver/redelivery/audit/model"
)

// assessWorst judges a declaration on a route with this handler, by the version of Camel that does worse with it.
func assessWorst(d, handler *model.Declaration, resolve func(model.Value) resolved) Policy {
	judge := func(written map[model.Role]model.Value) Policy {
		values := map[model.Role]resolved{}
		for role, value := range written {
			values[role] = resolve(value)
		}
		return assess(d, values)
	}
	if d.Product != model.Camel {
		return judge(d.EffectiveValues())
	}
	version, worst, other := 3, judge(d.CamelValues(3, handler)), judge(d.CamelValues(4, handler))
	if compareHarm(worst, other) < 0 {
		version, worst, other = 4, other, worst
	}
	if worst.WorstCase != other.WorstCase {
		worst.WorstCase += fmt.Sprintf(" That is on Camel %d, the worse of 3 and 4.", version)
	}
	return worst
}

func compareHarm(a, b Policy) int {
	return cmp.Or(cmp.Compare(a.dangers(), b.dangers()), cmp.Compare(a.longestWait(), b.longestWait()),
		cmp.Compare(a.totalWait, b.totalWait))
}

func (p Policy) dangers() (count int) {
	for _, f := range p.Findings {
		if f.Severity == Danger {
			count++
		}
	}
	return count
}

// longestWait takes a wait that is not known for the longest of all.
func (p Policy) longestWait() int64 { return *cmp.Or(p.LongestWaitMS, new(int64(math.MaxInt64))) }
