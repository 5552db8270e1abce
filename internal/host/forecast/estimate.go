package forecast

import (
	"strings"

	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// Has reports whether a task was waiting when the forecast was made.
func (f *Forecast) Has(task string) bool { return f.waiting[task] }

// Estimate returns a waiting task's expected start as readers see it.
func (f *Forecast) Estimate(task string) view.Estimate {
	start, isKnown := f.Starts[task]
	switch {
	case isKnown:
		return view.Estimate{
			Start: start.At, Basis: start.basis(), Declared: start.Declared, Like: start.Like, Unknown: start.Unknown,
		}
	case !f.waiting[task]:
		return view.Estimate{Basis: "it was not waiting for its turn when the forecast was made"}
	case f.IsCutShort:
		return view.Estimate{Basis: "too many jobs are ahead of it for the forecast to reach it"}
	case f.Unknown > 0:
		basis := "it depends on " + withoutRunTimes(f.Unknown) + "; pods can declare theirs with allot.dev/run-time"
		return view.Estimate{Basis: basis, Unknown: f.Unknown}
	}
	return view.Estimate{Basis: "no pod that is expected to end would make room for it"}
}

func (s Start) basis() string {
	var ends []string
	if s.Declared > 0 {
		ends = append(ends, rough.Count(s.Declared, "pod")+" to end as declared")
	}
	if s.Like > 0 {
		ends = append(ends, rough.Count(s.Like, "pod")+" to run as long as similar pods have")
	}
	if len(ends) == 0 {
		return "no pod has to finish first"
	}
	if s.Unknown > 0 {
		ends = append(ends, withoutRunTimes(s.Unknown)+" to keep running")
	}
	return "this expects " + strings.Join(ends, ", and ")
}

func withoutRunTimes(pods int) string { return rough.Count(pods, "pod") + " with no known run time" }
