package rmjson

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// YARN's names of the two resources that every release has.
const (
	Memory = "memory-mb"
	Cores  = "vcores"
)

// maxNameBytes is how much of an app's name is kept. Hive puts a whole query there.
const maxNameBytes = 253

// App is an application, as of one download.
type App struct {
	At                    diag.Place
	ID, Name, User, Queue string
	Priority              int32
	// Label is the node label of its containers, and MasterLabel that of its master. Either may be empty.
	Label, MasterLabel string
	// Unmanaged is set if its master runs outside the cluster.
	Unmanaged bool
	// HasEnded is false if it was waiting or running.
	HasEnded bool
	// HasMaster is set if its master has been given a container.
	HasMaster bool
	// Submitted is zero if the times are hidden from whoever has asked, and Launched if the release does not tell it.
	// End is the time of the download for an app that has not ended.
	Submitted, Launched, End time.Time
	// Seconds is amount × seconds of its containers, by YARN's name of the resource. It has no entries of 0.
	// Preempted is the part of that for which containers ran that were then preempted.
	Seconds, Preempted map[string]int64
	// IsCollapsed is set if a tool has kept only the last of the repeated keys that list its resources.
	IsCollapsed bool
}

type appRecord struct {
	ID                     text   `json:"id"`
	Name                   text   `json:"name"`
	User                   text   `json:"user"`
	Queue                  text   `json:"queue"`
	State                  text   `json:"state"`
	Priority               number `json:"priority"`
	AMHostHTTPAddress      text   `json:"amHostHttpAddress"`
	UnmanagedApplication   text   `json:"unmanagedApplication"`
	AppNodeLabelExpression text   `json:"appNodeLabelExpression"`
	AMNodeLabelExpression  *text  `json:"amNodeLabelExpression"`

	StartedTime  number `json:"startedTime"`
	LaunchTime   number `json:"launchTime"`
	FinishedTime number `json:"finishedTime"`
	ElapsedTime  number `json:"elapsedTime"`

	MemorySeconds               number               `json:"memorySeconds"`
	VcoreSeconds                number               `json:"vcoreSeconds"`
	ResourceSecondsMap          optional[secondsMap] `json:"resourceSecondsMap"`
	PreemptedMemorySeconds      number               `json:"preemptedMemorySeconds"`
	PreemptedVcoreSeconds       number               `json:"preemptedVcoreSeconds"`
	PreemptedResourceSecondsMap optional[secondsMap] `json:"preemptedResourceSecondsMap"`
}

type secondsMap struct {
	Entry list[struct {
		Key   text   `json:"key"`
		Value number `json:"value"`
	}] `json:"entry"`
}

// ReadApps returns the apps of some files in the order of their submission. An app that several answers list is
// returned once, as the latest has it.
func ReadApps(paths []string, report *diag.Report) []*App {
	checkSizes(paths, report)
	var apps []*App
	byID := map[string]*App{}
	for _, path := range paths {
		if report.Stopped() {
			return nil
		}
		readAnswers(path, appKind, report, func(at diag.Place, record *appRecord) {
			if err := record.check(); err != nil {
				report.Errorf(at, "%v", err)
				return
			}
			app := record.app(at)
			switch known := byID[app.ID]; {
			case known == nil:
				report.Spend(appLimit, 1, at)
				byID[app.ID] = app
				apps = append(apps, app)
			case app.isLaterThan(known):
				*known = *app
			}
		})
	}
	slices.SortFunc(apps, func(a, b *App) int {
		return cmp.Or(a.Submitted.Compare(b.Submitted), cmp.Compare(a.ID, b.ID))
	})
	return apps
}

// isLaterThan compares two downloads of one app. A ResourceManager that has restarted may have forgotten the totals.
func (a *App) isLaterThan(other *App) bool {
	if a.HasEnded != other.HasEnded && a.Submitted.IsZero() == other.Submitted.IsZero() {
		return a.HasEnded
	}
	return cmp.Or(a.End.Compare(other.End), cmp.Compare(a.Seconds[Memory], other.Seconds[Memory])) > 0
}

// The times of an app are milliseconds from 1970. The first of these bounds catches seconds, and the last microseconds.
var earliestTime, latestTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

func (r *appRecord) check() error {
	if r.ID == "" {
		return errors.New(`this app has no "id"`)
	}
	if len(r.ID) > maxNameBytes {
		return fmt.Errorf("the ID %.40q… is longer than %d bytes", r.ID, maxNameBytes)
	}
	for _, n := range []number{r.StartedTime, r.LaunchTime, r.FinishedTime, r.end()} {
		if t := timeOf(n); !t.IsZero() && (t.Before(earliestTime) || t.After(latestTime)) {
			return fmt.Errorf("%s has the time %d, which is not in milliseconds since 1970", r.ID, n)
		}
	}
	if r.Priority < math.MinInt32 || r.Priority > math.MaxInt32 {
		return fmt.Errorf("%s has the priority %d, which is out of range", r.ID, r.Priority)
	}
	if len(r.ResourceSecondsMap.value.Entry) > maxResources {
		return fmt.Errorf("%s has more than %d resources", r.ID, maxResources)
	}
	return checkTexts(r.User, r.Queue, r.AppNodeLabelExpression, r.masterLabel())
}

func (r *appRecord) end() number {
	if r.FinishedTime > 0 || r.StartedTime <= 0 {
		return r.FinishedTime
	}
	return r.StartedTime + max(r.ElapsedTime, 0)
}

func (r *appRecord) masterLabel() text {
	if r.AMNodeLabelExpression == nil {
		return r.AppNodeLabelExpression
	}
	return *r.AMNodeLabelExpression
}

func (r *appRecord) app(at diag.Place) *App {
	name := strings.ToValidUTF8(string(r.Name[:min(len(r.Name), maxNameBytes)]), "")
	return &App{
		At: at, ID: string(r.ID), Name: strings.Clone(name), User: string(r.User), Queue: string(r.Queue),
		Priority: int32(r.Priority), Label: labelOf(r.AppNodeLabelExpression), MasterLabel: labelOf(r.masterLabel()),
		Unmanaged: r.UnmanagedApplication == "true",
		HasEnded:  r.FinishedTime > 0 || slices.Contains([]text{"FINISHED", "FAILED", "KILLED"}, r.State),
		HasMaster: r.LaunchTime > 0 || r.AMHostHTTPAddress != "" && r.AMHostHTTPAddress != "N/A",
		Submitted: timeOf(r.StartedTime), Launched: timeOf(r.LaunchTime), End: timeOf(r.end()),
		Seconds:     r.ResourceSecondsMap.value.with(r.MemorySeconds, r.VcoreSeconds),
		Preempted:   r.PreemptedResourceSecondsMap.value.with(r.PreemptedMemorySeconds, r.PreemptedVcoreSeconds),
		IsCollapsed: len(r.ResourceSecondsMap.value.Entry) == 1,
	}
}

// timeOf returns the zero time for 0 and -1, which both stand for none.
func timeOf(milliseconds number) time.Time {
	if milliseconds <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(milliseconds)).UTC()
}

// labelOf returns "" for the words in angle brackets by which YARN shows that there is no label.
func labelOf(expression text) string {
	if strings.HasPrefix(string(expression), "<") {
		return ""
	}
	return strings.TrimSpace(string(expression))
}

// with returns the map's amounts together with memory and cores, which releases without the map have too.
func (m secondsMap) with(memory, cores number) (seconds map[string]int64) {
	put := func(name string, amount number) {
		if amount <= 0 {
			return
		}
		if seconds == nil {
			seconds = map[string]int64{}
		}
		seconds[name] = int64(amount)
	}
	for _, entry := range m.Entry {
		put(string(entry.Key), entry.Value)
	}
	put(Memory, memory)
	put(Cores, cores)
	return seconds
}
