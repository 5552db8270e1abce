// Package gangs connects Kubernetes pods to package gang, which has the life of a gang. It reads declarations from pods
// and pod groups, gives placeholders their pods, puts reasons into words, and saves each gang's timeout.
package gangs

import (
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/alike"
	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Config is what the gangs of a cluster need.
type Config struct {
	Loop       *loop.Loop
	Engine     *engine.Engine
	Names      *resource.Names
	Watch      *watch.Watch
	Pods       *pods.Table
	Broker     *claims.Broker
	Writer     write.Writer
	Schedulers translate.SchedulerNames
	// Policy returns the policy in force.
	Policy func() *policy.Policy
	Log    *slog.Logger
}

// Gangs is the gangs of a cluster. It belongs to the goroutine that owns the engine.
type Gangs struct {
	Config
	// Manager takes the news that needs no translation.
	Manager *gang.Manager

	states map[string]*gangState // by job
	// named has the jobs that a pod group or a placeholder pod has named, which may have no gang.
	named watch.KeySet
	// isInheriting is set until the end of the first tending, while the pods are those that an earlier leader has left.
	isInheriting bool
	// now and outcome are those of the tending under way.
	now     time.Time
	outcome Outcome
}

// gangState is what Kubernetes adds to a gang.
type gangState struct {
	declared
	// showsPlaceholders is set once they have had something to tell an autoscaler. Until then they have no pods.
	showsPlaceholders bool
	timeout           savedTimeout
	// owners has the owner of each pod that has been in the gang.
	owners map[types.UID]bool
	// warned has the texts of the events about what its pods' layouts ask in vain.
	warned map[string]bool
}

// Outcome is what a tending leaves to its caller.
type Outcome struct {
	// Retried has the pods whose refused bindings are to be sent again.
	Retried []*pods.Record
	// Regrouped has the bound pods to adopt again.
	Regrouped []*pods.Record
	// Released has the pods to evict.
	Released []Release
	// IsCutShort is set if more gangs must be tended before the engine's next step.
	IsCutShort bool
}

// Release is a bound pod of a gang that could not be made whole.
type Release struct {
	Record *pods.Record
	// Message is for the pod's event.
	Message string
}

// New returns the gangs of a cluster whose pods have not been read yet.
func New(config Config) *Gangs {
	g := &Gangs{Config: config, states: map[string]*gangState{}, isInheriting: true}
	g.Manager = gang.NewManager(config.Loop, host{g})
	return g
}

func (g *Gangs) stateOf(job string) *gangState {
	if g.states[job] == nil {
		g.states[job] = &gangState{owners: map[types.UID]bool{}, warned: map[string]bool{}}
	}
	return g.states[job]
}

// Put brings a pod's membership up to date with its facts and its state.
func (g *Gangs) Put(record *pods.Record, now time.Time) {
	facts, pod := record.Facts, record.Pod()
	if !facts.Settings.InGang() {
		g.Manager.Remove(record.Key)
		return
	}
	before := g.Manager.Member(record.Key)
	member := g.Manager.Put(gang.Description{
		ID: record.Key, UID: string(pod.UID), Job: facts.Job(), Role: facts.Settings.Role,
		Queue: facts.Origin.Requested, Workload: facts.Workload(),
		Created: pod.CreationTimestamp.Time, Started: translate.BoundAt(pod),
		Driver: facts.Role.Driver, Declares: facts.Settings.Declares(), Implies: facts.Settings.HasLayout(),
	}, record.State)
	if member == before {
		return
	}
	record.JoinedGang = alike.Of(now)
	if owner := translate.OwnerOf(pod); owner != nil {
		g.stateOf(member.Job).owners[owner.UID] = true
	}
	if g.isInheriting {
		g.inheritTimeout(member.Gang(), record)
	}
}

// Touch has the gang of a job tended. If the job has no gang, its placeholder pods are deleted.
func (g *Gangs) Touch(job string) { g.named.Add(job) }

// Tend is [gang.Manager.TendSome], together with the writes that follow from it.
func (g *Gangs) Tend(now time.Time, memberLimit int) Outcome {
	for _, job := range g.named.Keys {
		if named := g.Manager.Gang(job); named != nil {
			g.Manager.Touch(named)
		} else {
			g.Writer.SetPlaceholders(job, nil, nil)
		}
	}
	g.named = watch.KeySet{}
	g.now = now
	g.outcome = Outcome{}
	some, isCutShort := g.Manager.TendSome(now, memberLimit)
	g.outcome.IsCutShort = isCutShort
	for _, tended := range some {
		g.Log.Debug("tended a gang", "job", tended.Job(), "phase", tended.Phase())
		if tended.First() == nil {
			g.stateOf(tended.Job()).declared = declared{}
		}
		g.restoreTimeout(tended, now)
		g.saveTimeout(tended)
		g.showPlaceholders(tended)
		if tended.IsEmpty() {
			delete(g.states, tended.Job())
		}
	}
	g.isInheriting = g.isInheriting && isCutShort
	return g.outcome
}

// UnitOf returns the keys of what was last submitted together for a pod's gang, if the pod has a gang.
func (g *Gangs) UnitOf(record *pods.Record) []string {
	if member := g.Manager.Member(record.Key); member != nil {
		return member.Gang().Unit()
	}
	return nil
}
