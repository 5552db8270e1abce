// Package scaleup tells autoscalers what a pod needs of a new node, where the pod's own spec does not.
//
// An autoscaler reads pods, and the spec of a pod cannot be changed. So a placeholder pod makes the request in its
// place, with the pod's pools as node affinity and its gang's topology as pod affinity.
package scaleup

import (
	"reflect"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/policy"
)

// requestKind is the kind in the key of a request, which has the form of a job's. No owner's kind has a space.
const requestKind = "scale-up request"

var (
	requesting = translate.Status{
		Reason: keys.ReasonNeedsNode, Message: "allot asks for a node like this for the pod that owns this placeholder",
	}
	withdrawn = translate.Status{Reason: keys.ReasonQueued, Message: "allot no longer asks for this node"}
)

// Config is what the requests of a cluster need.
type Config struct {
	Loop       *loop.Loop
	Watch      *watch.Watch
	Pods       *pods.Table
	Broker     *claims.Broker
	Writer     write.Writer
	Schedulers translate.SchedulerNames
	// Policy returns the policy in force.
	Policy func() *policy.Policy
}

// Requests is the scale-up requests that placeholders make. It belongs to the goroutine that owns the engine.
type Requests struct {
	Config
	byKey map[string]*request
	// byMember finds a request by the key of a pod that it is for, and byPlaceholder by that of a placeholder.
	byMember, byPlaceholder map[string]*request
	// strays has the keys of the requests that have placeholder pods and may not be known, as after a restart.
	strays map[string]bool
}

// request is that of one pod or gang.
type request struct {
	key    string
	source source
	owner  *v1.Pod
	// blueprints is empty while the namespace has too many placeholders.
	blueprints []*v1.Pod
	// missing has the keys of the placeholders whose pods have not been seen.
	missing map[string]bool
	// isRefused is set if the pods must make the request themselves.
	isRefused bool
}

// source is all that the placeholders of a request are made from.
type source struct {
	scaleUp *model.ScaleUp
	specs   []*v1.PodSpec
	policy  *policy.Policy
}

// New returns a set without requests.
func New(config Config) *Requests {
	return &Requests{
		Config: config, byKey: map[string]*request{}, byMember: map[string]*request{},
		byPlaceholder: map[string]*request{}, strays: map[string]bool{},
	}
}

// Covers reports whether a pod's request is left to placeholders.
func (rs *Requests) Covers(key string) bool {
	r := rs.byMember[key]
	return r != nil && !r.isRefused
}

// Sync follows an update of demand. It takes the requests with the most urgent first, and withdraws all others.
func (rs *Requests) Sync(scaleUps []*model.ScaleUp) {
	var wanted []*request
	isWanted := map[*request]bool{}
	for _, scaleUp := range scaleUps {
		if r := rs.requestFor(scaleUp); r != nil {
			wanted = append(wanted, r)
			isWanted[r] = true
		}
	}
	shown := map[string]int{} // by namespace
	for _, r := range rs.byKey {
		if isWanted[r] {
			shown[r.owner.Namespace] += len(r.blueprints)
		} else {
			rs.drop(r)
		}
	}
	for _, r := range wanted {
		rs.enter(r)
		namespace := r.owner.Namespace
		if r.blueprints == nil && !r.isRefused && shown[namespace] < gangspec.MaxPlaceholders {
			rs.show(r)
			shown[namespace] += len(r.blueprints)
		}
	}
	for key := range rs.strays {
		if r := rs.byKey[key]; r == nil || r.blueprints == nil {
			rs.Writer.SetPlaceholders(key, nil, nil)
		}
	}
	clear(rs.strays)
}

// requestFor finds or makes a request. It returns nil if placeholders would say less than the pods do.
func (rs *Requests) requestFor(scaleUp *model.ScaleUp) *request {
	from, first := source{scaleUp: scaleUp, policy: rs.Policy()}, rs.Pods.Get(scaleUp.Members[0].Task)
	for _, member := range scaleUp.Members {
		spec := &rs.Pods.Get(member.Task).Described().Spec
		if member.Domains == nil && dependsOnOtherPods(spec) && len(scaleUp.Members) == 1 {
			return nil
		}
		from.specs = append(from.specs, spec)
	}
	owner := first.Pod()
	if first.Placeholder != nil {
		owner = rs.Watch.Pod(owner.Namespace + "/" + translate.OwnerOf(first.Placeholder.Blueprint).Name)
	}
	if owner == nil {
		return nil
	}
	key := translate.JobKey(owner.Namespace, requestKind, first.Pod().Name)
	if r := rs.byKey[key]; r != nil && r.owner.UID == owner.UID && r.source.equals(from) {
		r.source = from // which spares the next comparison the specs
		return r
	}
	return &request{key: key, source: from, owner: owner}
}

func (s source) equals(other source) bool {
	return s.policy == other.policy && reflect.DeepEqual(s.scaleUp, other.scaleUp) &&
		reflect.DeepEqual(s.specs, other.specs)
}

func (rs *Requests) enter(r *request) {
	rs.byKey[r.key] = r
	for _, member := range r.source.scaleUp.Members {
		rs.byMember[member.Task] = r
	}
}

// show has a request's placeholders made.
func (rs *Requests) show(r *request) {
	r.missing = map[string]bool{}
	for i, member := range r.source.scaleUp.Members {
		pod := rs.Pods.Get(member.Task).Described()
		blueprint := r.blueprint(i, pod, rs.Broker.VolumeSelectors(pod))
		r.blueprints = append(r.blueprints, blueprint)
		key := translate.Key(blueprint)
		rs.byPlaceholder[key] = r
		if rs.Watch.Pod(key) == nil {
			r.missing[key] = true
		}
	}
	rs.write(r)
	if len(r.missing) == 0 {
		rs.setStatus(r, requesting)
	}
}

func (rs *Requests) write(r *request) {
	rs.Writer.SetPlaceholders(r.key, r.blueprints, func(refusal error) {
		if rs.byKey[r.key] != r {
			return
		}
		rs.hide(r)
		r.isRefused = true
		rs.Loop.InvalidateDemand()
		message := "Autoscalers do not hear of its pools or its gang's topology, " +
			"since the placeholder pods that would say so were refused: " + refusal.Error()
		rs.Writer.Event(write.PodEvent(r.owner, v1.EventTypeWarning, keys.EventPlaceholdersRefused, message))
	})
}

func (rs *Requests) setStatus(r *request, status translate.Status) {
	for _, blueprint := range r.blueprints {
		if pod := rs.Watch.Pod(translate.Key(blueprint)); pod != nil {
			rs.Writer.SetStatus(translate.Key(pod), pod, status)
		}
	}
}

// Withdraw ends the request that a pod is in, if placeholders make it. Bindings wait for that as for any withdrawal.
func (rs *Requests) Withdraw(key string) {
	if r := rs.byMember[key]; r != nil {
		rs.drop(r)
	}
}

func (rs *Requests) drop(r *request) {
	rs.hide(r)
	delete(rs.byKey, r.key)
	for _, member := range r.source.scaleUp.Members {
		delete(rs.byMember, member.Task)
	}
}

func (rs *Requests) hide(r *request) {
	rs.setStatus(r, withdrawn)
	for _, blueprint := range r.blueprints {
		delete(rs.byPlaceholder, translate.Key(blueprint))
	}
	r.blueprints = nil
	rs.Writer.SetPlaceholders(r.key, nil, nil)
}

// SyncPlaceholder follows the pod that now has a key, which may be nil. It reports whether the pod is a placeholder of
// some request, so that there is no more to do.
func (rs *Requests) SyncPlaceholder(key string, pod *v1.Pod) bool {
	isOurs := rs.Schedulers.OwnsPlaceholder(pod) && isRequestKey(gangspec.PlaceholderJob(pod))
	switch r := rs.byPlaceholder[key]; {
	case r == nil && isOurs:
		rs.noteStray(gangspec.PlaceholderJob(pod))
	case r == nil:
		if pod == nil && rs.Pods.Get(key) == nil {
			rs.Writer.ForgetStatus(key)
		}
	case !isOurs:
		r.missing[key] = true
		rs.write(r)
	case r.missing[key]:
		delete(r.missing, key)
		// An autoscaler is to see all of a gang at once.
		if len(r.missing) == 0 {
			rs.setStatus(r, requesting)
		}
	case len(r.missing) == 0:
		rs.Writer.SetStatus(key, pod, requesting)
	}
	return isOurs
}

func (rs *Requests) noteStray(key string) {
	if r := rs.byKey[key]; r != nil && r.blueprints != nil {
		rs.write(r)
		return
	}
	rs.strays[key] = true
	rs.Loop.InvalidateDemand()
}

func isRequestKey(key string) bool {
	_, kind, _ := translate.SplitJobKey(key)
	return kind == requestKind
}

// dependsOnOtherPods reports whether a pod has rules that a placeholder cannot repeat, since it lacks the pod's labels
// and ports.
func dependsOnOtherPods(spec *v1.PodSpec) bool {
	isRequired := func(c v1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == v1.DoNotSchedule }
	return len(requiredAffinity(spec.Affinity)) > 0 || hasHostPorts(spec) ||
		slices.ContainsFunc(spec.TopologySpreadConstraints, isRequired)
}
