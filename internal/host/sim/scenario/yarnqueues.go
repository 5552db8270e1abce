package scenario

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

const groupsAdvice = `users' groups, which YARN does not list: give them under "groups"`

// pastQueue is where a replayed app has run. Each policy decides anew which queue its job asks for.
type pastQueue struct {
	// name is a full path, or a leaf's last name, as older Capacity Schedulers tell it.
	name string
	// fallback is for a policy that lacks the queue. If it is empty, the job names no queue there.
	fallback  string
	hasGroups bool
}

// queueFinder finds the queues of replayed apps in one policy.
type queueFinder struct {
	from       time.Duration // when the policy comes into force
	placer     *policy.Placer
	declared   map[string]*policy.Queue // by lower-case path
	leaves     map[string][]string      // paths by lower-case last name
	usesGroups bool
}

// queueFinders has a finder for each policy of a run, in the order of time. It is empty until there is a policy.
type queueFinders []*queueFinder

func newQueueFinders(s *Scenario) (finders queueFinders) {
	if s.Policy == nil {
		return nil
	}
	known := map[*policy.Policy]*queueFinder{}
	for _, event := range slices.Concat([]Event{{Policy: s.Policy}}, s.Events) {
		if event.Policy == nil {
			continue
		}
		if known[event.Policy] == nil {
			known[event.Policy] = newQueueFinder(event.Policy)
		}
		finder := *known[event.Policy]
		finder.from = event.Time
		finders = append(finders, &finder)
	}
	slices.SortStableFunc(finders, func(a, b *queueFinder) int { return cmp.Compare(a.from, b.from) })
	return finders
}

func newQueueFinder(p *policy.Policy) *queueFinder {
	f := &queueFinder{
		placer: policy.NewPlacer(p), declared: map[string]*policy.Queue{}, leaves: map[string][]string{},
		usesGroups: usesGroups(p),
	}
	for path, q := range p.Queues() {
		f.declared[strings.ToLower(path)] = q
		if name := strings.ToLower(q.Name); !q.Parent {
			f.leaves[name] = append(f.leaves[name], path)
		}
	}
	return f
}

// first returns the finder of the policy that the run starts with, or nil.
func (finders queueFinders) first() *queueFinder {
	if len(finders) == 0 {
		return nil
	}
	return finders[0]
}

// at returns the finder of the policy that is in force at a time.
func (finders queueFinders) at(when time.Duration) *queueFinder {
	later, _ := slices.BinarySearchFunc(finders, when+1, func(f *queueFinder, t time.Duration) int {
		return cmp.Compare(f.from, t)
	})
	return finders[later-1]
}

// placing is what a policy makes of a replayed app.
type placing struct {
	requested string
	// path is the leaf that takes the job, unless there is a refusal.
	path    string
	refusal *policy.Refusal
	// isMissing is set if the policy has nothing that is called like the app's queue.
	isMissing bool
	// isRevived is set if the policy creates the app's queue only because the job names it.
	isRevived bool
}

// isIn reports whether the job is taken by the queue that a full path or a short name means.
func (p placing) isIn(name string) bool {
	return p.refusal == nil && strings.HasSuffix("."+strings.ToLower(p.path), "."+strings.ToLower(name))
}

func (f *queueFinder) try(job *Job, requested string) placing {
	origin := job.Origin
	origin.Requested = requested
	path, refusal := f.placer.Place(origin, nil)
	return placing{requested: requested, path: path, refusal: refusal}
}

// place tries the app's own queue, then the only leaf with the same last name, and then the fallback.
func (f *queueFinder) place(job *Job) placing {
	name, fallback := job.past.name, job.past.fallback
	if name == "" {
		return f.try(job, fallback)
	}
	own, declared := f.try(job, name), f.declared[strings.ToLower(policy.FullPath(name))]
	parent, lastName := policy.SplitPath(strings.ToLower(name))
	namesakes := f.leaves[lastName]
	// A queue that the rules create for the app, such as its user's own, is as good as a declared one.
	isByRule := own.isIn(name) && f.try(job, "").isIn(name)
	switch {
	case declared != nil && !declared.Parent:
		return own
	// A short name goes to its leaf even if the policy would create a queue of that name below root.
	case len(namesakes) == 1 && (parent == "" || !isByRule):
		return f.try(job, namesakes[0])
	case isByRule:
		return own
	case own.isIn(name) && fallback == "":
		own.isRevived = true
		return own
	// The policy has a rule for the app, or would have its queue but for an ACL.
	case fallback == "" && (own.refusal == nil || own.refusal.Failure == policy.Closed):
		return own
	}
	other := f.try(job, fallback)
	other.isMissing = true
	return other
}

// largestTask returns the most that a job's leaf allows one task. The finder may be nil.
func (f *queueFinder) largestTask(job *Job) resource.Amounts {
	if f == nil {
		return nil
	}
	leaf := strings.ToLower(f.place(job).path)
	if q := f.declared[leaf]; q != nil {
		return q.LargestTask
	}
	for path := leaf; path != ""; path, _ = policy.SplitPath(path) {
		if q := f.declared[path]; q != nil && q.Template != nil {
			return q.Template.LargestTask
		}
	}
	return nil
}

// placeApps has each replayed app ask for a queue of the policy that is in force when it arrives. It replaces those
// jobs, since a run under another policy shares them. It returns the warnings, which all begin with a prefix.
func (s *Scenario) placeApps(prefix string) *tally {
	notes := newTally("app")
	if !slices.ContainsFunc(s.Jobs, func(job *Job) bool { return job.past != nil }) {
		return notes
	}
	finders := newQueueFinders(s)
	s.Jobs = slices.Clone(s.Jobs)
	for i, job := range s.Jobs {
		if job.past == nil {
			continue
		}
		finder := finders.at(job.Arrival)
		p := finder.place(job)
		s.Jobs[i] = new(*job)
		s.Jobs[i].Origin.Requested = p.requested
		lacksGroups := finder.usesGroups && !job.past.hasGroups
		if message, example := describePlacing(p, job, lacksGroups); message != "" {
			notes.add(job.At, prefix+message, example)
		}
		if lacksGroups && p.refusal == nil {
			notes.add(job.At, prefix+"the policy goes by "+groupsAdvice, job.Origin.User)
		}
	}
	return notes
}

// describePlacing returns the warning for an app that does not run in the queue that it ran in, or "".
func describePlacing(p placing, job *Job, lacksGroups bool) (message, example string) {
	was := job.past.name
	switch {
	case p.refusal != nil && p.isMissing && job.past.fallback == "":
		return `apps whose queue is not in the policy wait for ever: name another as "queue"`, was
	case p.refusal != nil && lacksGroups:
		return "apps that the policy refuses wait for ever, and it goes by " + groupsAdvice, p.refusal.Message
	case p.refusal != nil:
		return "apps that the policy refuses wait for ever", p.refusal.Message
	case p.isRevived:
		return `apps run in a queue that the policy only creates for them: name another as "queue"`, was
	case was == "" || p.isIn(was):
		return "", ""
	}
	return "apps run in another queue than they did", was + " to " + p.path
}

// WarnOfApps reports what the policy that was given to [Scenario.Under] makes of the apps of a ResourceManager.
func (s *Scenario) WarnOfApps(report *diag.Report) {
	if s.appNotes != nil {
		s.appNotes.warn(report)
	}
}

// usesGroups reports whether a user's groups make a difference under a policy.
func usesGroups(p *policy.Policy) bool {
	namesGroup := func(groups []string) bool { return len(groups) > 0 && !slices.Contains(groups, policy.Anyone) }
	for i := range p.Placement {
		for rule := &p.Placement[i]; rule != nil; rule = rule.Parent {
			hasVariable := strings.Contains(rule.Queue, policy.PrimaryGroupVariable) ||
				strings.Contains(rule.Queue, policy.SecondaryGroupVariable)
			if hasVariable || namesGroup(rule.When.Groups) || namesGroup(rule.Unless.Groups) {
				return true
			}
		}
	}
	for _, q := range p.QueuesAndTemplates() {
		limitsGroup := slices.ContainsFunc(q.Limits, func(l policy.Limit) bool { return len(l.Groups) > 0 })
		if limitsGroup || namesGroup(q.Submit.Groups) {
			return true
		}
	}
	return false
}
