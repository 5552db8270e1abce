package sim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/policy"
)

// accuracy is how the estimates for waiting jobs compare with their starts.
type accuracy struct {
	errors  []time.Duration // without their signs
	early   int             // jobs that have started more than a minute before their estimates
	unknown int
}

func (a *accuracy) add(other accuracy) {
	a.errors = append(a.errors, other.errors...)
	a.early += other.early
	a.unknown += other.unknown
}

// percentWithin counts an unknown estimate as wrong.
func (a *accuracy) percentWithin(bound time.Duration) float64 {
	right := slices.DeleteFunc(slices.Clone(a.errors), func(e time.Duration) bool { return e > bound })
	return 100 * float64(len(right)) / float64(len(a.errors)+a.unknown)
}

func (a *accuracy) String() string {
	slices.Sort(a.errors)
	count := len(a.errors)
	return fmt.Sprintf("%d estimates, %d unknown; within a minute %.1f%%, an hour %.1f%%; "+
		"median error %v, 90th percentile %v; %.1f%% start earlier",
		count, a.unknown, a.percentWithin(time.Minute), a.percentWithin(time.Hour),
		a.errors[count/2].Round(time.Second), a.errors[count*9/10].Round(time.Second),
		100*float64(a.early)/float64(count))
}

// measureForecasts makes a forecast at each of some times, and judges it by one waiting task of each job.
func measureForecasts(t *testing.T, input *scenario.Scenario, times ...time.Duration) (a accuracy) {
	estimates := map[*task][]time.Time{}
	var s *simulation
	s = newSimulation(input, Options{Progress: func(Progress) {
		for task, expected := range estimates {
			if task.state == pending {
				continue
			}
			delete(estimates, task)
			for _, at := range expected {
				late := s.clock().Sub(at)
				if at.IsZero() {
					a.unknown++
					continue
				}
				a.errors = append(a.errors, late.Abs())
				if late < -time.Minute {
					a.early++
				}
			}
		}
	}})
	for _, at := range times {
		s.loop.Agenda.Add(epoch.Add(at), func() {
			future, isAsked := s.forecast(t.Context()), map[*job]bool{}
			for _, j := range s.jobs.open {
				if j == nil {
					continue
				}
				for _, task := range j.tasks {
					if task.state == pending && !isAsked[j] {
						isAsked[j] = true
						estimates[task] = append(estimates[task], future.Estimate(task.id).Start)
					}
				}
			}
		})
	}
	s.run(t.Context())
	if !s.ok() {
		t.Fatal(s.err)
	}
	return a
}

// randomBacklog has three teams submit more than the cluster takes, within the first hour.
func randomBacklog(t *testing.T, seed uint64) *scenario.Scenario {
	random := rand.New(rand.NewPCG(seed, 0))
	var text strings.Builder
	text.WriteString("knownDurations: 1\n")
	text.WriteString("nodes: [{name: n, count: 6, resources: {cpu: 64, nvidia.com/gpu: 8}}]\njobs:\n")
	for i := range 120 {
		fmt.Fprintf(&text, "- {name: j%d, queue: q%d, user: u%d, at: %d, gang: %t, tasks: "+
			"[{count: %d, duration: %d, resources: {cpu: %d, nvidia.com/gpu: %d}}]}\n",
			i, random.IntN(3), random.IntN(4), random.IntN(3600), random.IntN(2) == 0,
			1+random.IntN(3), 300+random.IntN(7200), 1+random.IntN(16), 1<<random.IntN(4))
	}
	s := readText(t, text.String())
	s.Policy = policy.New(policy.NewParent(policy.RootName,
		policy.NewLeaf("q0"), policy.NewLeaf("q1"), policy.NewLeaf("q2")))
	first := s.Policy.Root.Children[0]
	switch seed % 4 {
	case 1:
		first.Guarantee = policy.Size{"nvidia.com/gpu": {Amount: 24}}
	case 2:
		s.Policy.Root.HalfLife, first.HalfLife = 6*time.Hour, 6*time.Hour
	case 3:
		first.Budget = &policy.Budget{Hours: map[string]int64{"nvidia.com/gpu": 100}, Period: policy.Day}
	}
	return s
}

func TestForecastIsExactWithExactRunTimesAndNoArrivals(t *testing.T) {
	t.Parallel()
	var all accuracy
	for seed := range uint64(24) {
		a := measureForecasts(t, randomBacklog(t, seed), time.Hour+time.Second/2, 2*time.Hour+time.Second/2)
		t.Log(seed, &a)
		all.add(a)
	}
	if len(all.errors) < 2000 || all.percentWithin(time.Minute) < 95 {
		t.Error(&all)
	}
}

func TestExpectedStartSaysWhatItRestsOn(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		declared, earlier string
		start             float64
		basis             string
	}{
		{", runTime: 2h", "", 3*3600 + 7200, "this expects 1 pod to end as declared"},
		{"", ", duration: 90m", 3*3600 + 5400, "this expects 1 pod to run as long as similar pods have"},
		{"", ", duration: 10m", 0, "it depends on 1 pod with no known run time"},
	} {
		result := run(t, readText(t, fmt.Sprintf(`
until: 4h
nodes: [{name: n, resources: {cpu: 1}}]
jobs:
- {name: nightly-1, tasks: [{resources: {cpu: 1}%s}]}
- {name: nightly-2, at: 3h, tasks: [{resources: {cpu: 1}, duration: 2h%s}]}
- {name: waiting, at: 3h1m, tasks: [{resources: {cpu: 1}}]}
`, cmp.Or(test.earlier, ", duration: 1m"), test.declared)))
		row := result.Tasks[2]
		if ptr.Deref(row.ExpectedStart, 0) != test.start || !strings.HasPrefix(row.Basis, test.basis) {
			t.Errorf("it is expected at %v, %s; want %+v", ptr.Deref(row.ExpectedStart, 0), row.Basis, test)
		}
	}
}

// readITP gives every job a declared run time of some times its duration, or none.
func readITP(t *testing.T, factor float64) *scenario.Scenario {
	s := read(t, sharedTrace(t, "itp-ten-tenants"))
	s.KnownDurations = factor
	return s
}

func TestForecastsOnITP(t *testing.T) {
	const day = 24 * time.Hour
	sharedTrace(t, "itp-ten-tenants") // skips the whole test, and not only its runs
	t.Run("no later arrivals", func(t *testing.T) {
		t.Parallel()
		var all accuracy
		for at := 4*day + time.Second/2; at < 60*day; at += 4 * day {
			s := readITP(t, 1)
			s.Jobs = slices.DeleteFunc(s.Jobs, func(j *scenario.Job) bool { return j.Arrival > at })
			all.add(measureForecasts(t, s, at))
		}
		t.Log(&all)
		if all.percentWithin(time.Minute) < 95 {
			t.Error("fewer than 95% of the estimates are within a minute")
		}
	})
	var times []time.Duration
	for at := day + time.Second/2; at < 60*day; at += day / 4 {
		times = append(times, at)
	}
	for _, factor := range []float64{1, 10, 0} {
		t.Run(fmt.Sprint("declared times by ", factor), func(t *testing.T) {
			t.Parallel()
			a := measureForecasts(t, readITP(t, factor), times...)
			t.Log(&a)
			if a.unknown > len(a.errors) {
				t.Error("most estimates are unknown")
			}
		})
	}
}
