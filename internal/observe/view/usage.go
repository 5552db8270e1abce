package view

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/usage"
)

// Usage is recorded usage, as one reader may see it.
type Usage struct {
	// Usage is counted from Began up to Through.
	Began, Through time.Time
	// Entries yields the usage from one day up to another, both included.
	Entries func(first, last usage.Day) iter.Seq[usage.Entry]
}

// UsageOf returns all that a ledger has.
func UsageOf(ledger *usage.Ledger) *Usage {
	u := &Usage{Entries: ledger.EntriesInTurn}
	u.Began, u.Through = ledger.Span()
	return u
}

// The words by which usage can be divided.
const (
	ByQueue     = "queue"
	ByUser      = "user"
	ByNamespace = "namespace"
	ByPool      = "pool"
	ByDay       = "day"
)

// UsageDivisions lists them in the order of a report's columns.
var UsageDivisions = []string{ByDay, ByQueue, ByNamespace, ByUser, ByPool}

// UsageQuery picks some usage, and says how to divide it.
type UsageQuery struct {
	First, Last usage.Day
	By          []string
	// Queue, unless it is empty, is the only subtree that counts.
	Queue string
	// MaxRows, unless it is 0, ends the report with a row too many.
	MaxRows int
}

// UsageReport is who has used how much in some days.
type UsageReport struct {
	From     time.Time  `json:"from" doc:"Midnight in UTC, or when the recording began"`
	To       time.Time  `json:"to"`
	By       []string   `json:"by"`
	Rows     []UsageRow `json:"rows"`
	Total    Hours      `json:"total"`
	Warnings []string   `json:"warnings,omitempty" doc:"Why some usage may be missing"`
}

// UsageStatus says whether usage is kept as it should be.
type UsageStatus struct {
	UsageUnsaved         bool `json:"usageUnsaved,omitempty" doc:"Its records of usage cannot be read or written"`
	UsageRecordsSetAside int  `json:"usageRecordsSetAside,omitempty" doc:"How many of those are damaged"`
}

// Warnings has a sentence for each trouble.
func (s UsageStatus) Warnings() (warnings []string) {
	if s.UsageUnsaved {
		warnings = append(warnings, "allot cannot read or write its records of usage, and its log says why")
	}
	if s.UsageRecordsSetAside > 0 {
		records := rough.Count(s.UsageRecordsSetAside, "record")
		warnings = append(warnings, records+" of a day's usage cannot be read: kubectl get usagerecords -A shows which")
	}
	return warnings
}

// UsageRow has the names that its report is divided by.
type UsageRow struct {
	UsageKey
	Hours
}

// UsageKey is whose usage a row is.
type UsageKey struct {
	Day       string `json:"day,omitempty" doc:"In UTC, as 2026-01-31"`
	Queue     string `json:"queue,omitempty" doc:"A leaf"`
	Namespace string `json:"namespace,omitempty"`
	User      string `json:"user,omitempty"`
	Pool      string `json:"pool,omitempty" doc:"Missing for the nodes that are in no pool"`
}

// Hours is resource-time.
type Hours struct {
	Used resource.Units `json:"hours" doc:"Cores, bytes or pieces, times hours"`
	Lost resource.Units `json:"lostHours" doc:"The part of that by pods which were then preempted"`
}

func newHours() Hours { return Hours{resource.Units{}, resource.Units{}} }

// add never counts more as lost than was used, which a pod that has grown could otherwise bring about.
func (h Hours) add(row *usage.Row) {
	for name, seconds := range row.Used {
		h.Used[name] += seconds / time.Hour.Seconds()
		if lost := min(row.Lost[name], seconds); lost > 0 {
			h.Lost[name] += lost / time.Hour.Seconds()
		}
	}
}

// Part returns the name that one of the [UsageDivisions] stands for.
func (k *UsageKey) Part(division string) *string {
	switch division {
	case ByDay:
		return &k.Day
	case ByQueue:
		return &k.Queue
	case ByNamespace:
		return &k.Namespace
	case ByUser:
		return &k.User
	}
	return &k.Pool
}

// Report sums up some usage. Its rows are in the order of their names.
func (u *Usage) Report(q UsageQuery) *UsageReport {
	r := &UsageReport{
		From: slices.MaxFunc([]time.Time{q.First.Start(), u.Began}, time.Time.Compare).UTC(),
		To:   slices.MinFunc([]time.Time{(q.Last + 1).Start(), u.Through}, time.Time.Compare).UTC(),
		By:   pick(UsageDivisions, func(division string) bool { return slices.Contains(q.By, division) }),
		Rows: []UsageRow{}, Total: newHours(),
	}
	if r.To.Before(r.From) {
		const layout = "2006-01-02 15:04"
		r.From, r.To = q.First.Start().UTC(), (q.Last + 1).Start().UTC()
		r.Warnings = []string{"nothing is known of those days, since usage is recorded only from " +
			u.Began.UTC().Format(layout) + " to " + u.Through.UTC().Format(layout) + " UTC"}
	}
	subtree := strings.ToLower(policy.SubtreePath(q.Queue))
	sums, dates := map[UsageKey]Hours{}, map[usage.Day]string{}
	for e := range u.Entries(q.First, q.Last) {
		if q.Queue != "" && !IsWithin(strings.ToLower(e.Queue), subtree) {
			continue
		}
		if dates[e.Day] == "" {
			dates[e.Day] = e.Day.String()
		}
		whole, key := UsageKey{dates[e.Day], e.Queue, e.Namespace, e.User, e.Pool}, UsageKey{}
		for _, division := range r.By {
			*key.Part(division) = *whole.Part(division)
		}
		if _, isKnown := sums[key]; !isKnown {
			sums[key] = newHours()
		}
		sums[key].add(&e.Row)
		r.Total.add(&e.Row)
		if q.MaxRows > 0 && len(sums) > q.MaxRows {
			break
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(sums), compareUsageKeys) {
		r.Rows = append(r.Rows, UsageRow{key, sums[key]})
	}
	return r
}

func compareUsageKeys(a, b UsageKey) int {
	return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.User, b.User), cmp.Compare(a.Pool, b.Pool))
}
