package forecast

import (
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"k8s.io/utils/lru"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

const (
	// maxKinds and maxRuns bound the memory of a history, to about 10 MiB.
	maxKinds = 20_000
	maxRuns  = 32
	// minRunsInQueue is how many runs a queue needs before they serve as an estimate for any of its tasks.
	minRunsInQueue = 5
)

// History is how long the last tasks of each kind have run. Its methods are safe for concurrent use.
type History struct {
	lock sync.Mutex
	runs *lru.Cache // from a kind to its lastRuns
}

// lastRuns is a ring, in which a new run takes the place of the oldest.
type lastRuns struct {
	took  []time.Duration
	added int
}

func (r *lastRuns) add(took time.Duration) {
	if len(r.took) < maxRuns {
		r.took = append(r.took, took)
	} else {
		r.took[r.added%maxRuns] = took
	}
	r.added++
}

// NewHistory returns an empty history.
func NewHistory() *History { return &History{runs: lru.New(maxKinds)} }

// kind is some tasks that are alike. What it leaves empty may differ.
type kind struct{ queue, user, job, request string }

// Run is a task that has run, or is to run.
type Run struct {
	Job     model.JobView
	Request resource.Vector
}

// kinds returns a run's kinds, the narrowest first.
func (r *Run) kinds() [3]kind {
	request := string(r.Request.AppendKey(nil))
	return [...]kind{
		{r.Job.Queue, r.Job.User, stem(r.Job.Name), request},
		{r.Job.Queue, r.Job.User, "", request},
		{queue: r.Job.Queue},
	}
}

// stem drops the words of a job's name that have digits, which tell one run of a recurring job from the next.
func stem(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	words = slices.DeleteFunc(words, func(word string) bool { return strings.ContainsFunc(word, unicode.IsDigit) })
	return "-" + strings.Join(words, "-")
}

// Add notes a task that has ended by itself.
func (h *History) Add(run Run, took time.Duration) {
	h.lock.Lock()
	defer h.lock.Unlock()
	for _, k := range run.kinds() {
		runs, isKnown := h.runs.Get(k)
		if !isKnown {
			runs = &lastRuns{}
			h.runs.Add(k, runs)
		}
		runs.(*lastRuns).add(took)
	}
}

// of returns a copy of a kind's last runs, in no particular order.
func (h *History) of(k kind) []time.Duration {
	h.lock.Lock()
	defer h.lock.Unlock()
	runs, isKnown := h.runs.Get(k)
	if !isKnown {
		return nil
	}
	return slices.Clone(runs.(*lastRuns).took)
}

// likely returns the median of the like runs that were longer than a task has run so far.
func (h *History) likely(run Run, soFar time.Duration) (total time.Duration, isKnown bool) {
	for _, k := range run.kinds() {
		runs := h.of(k)
		areEnough := k.request != "" || len(runs) >= minRunsInQueue
		longer := slices.DeleteFunc(runs, func(took time.Duration) bool { return took <= soFar })
		if len(longer) > 0 && areEnough {
			slices.Sort(longer)
			return longer[len(longer)/2], true
		}
	}
	return 0, false
}
