package policy

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

var namespaceName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

// IsNamespaceName reports whether Kubernetes allows a namespace of that name.
func IsNamespaceName(name string) bool { return namespaceName.MatchString(name) }

// along yields each path from root down to a leaf, with its settings. A queue that is not declared has its template's.
func (p *Placer) along(leaf string) iter.Seq2[string, *Queue] {
	return func(yield func(string, *Queue) bool) {
		var q *Queue
		path := ""
		for name := range strings.SplitSeq(leaf, ".") {
			path = strings.TrimPrefix(path+"."+name, ".")
			if declared := p.declared[strings.ToLower(path)].Queue; declared != nil {
				q = declared
			} else if path == leaf {
				q = q.Template
			} else {
				q = q.CreatedParent()
			}
			if !yield(path, q) {
				return
			}
		}
	}
}

// checkOpen says why the leaf that a rule yields is closed to the job, or returns nil.
func (s search) checkOpen(leaf string, rule *Rule) *Refusal {
	if s.nothingClosed {
		return nil
	}
	for path, q := range s.along(leaf) {
		if q.Stopped {
			return refusef(Closed, "queue %s is stopped, and takes no new jobs", path)
		}
	}
	return s.checkAccess(leaf, rule)
}

// checkAccess says why the job may not submit to the leaf that a rule yields, or returns nil.
func (s search) checkAccess(leaf string, rule *Rule) *Refusal {
	var allowed, openToNamesakes, listsUsers, listsNamespaces bool
	for _, q := range s.along(leaf) {
		allowed = allowed || q.Submit.has(s.Origin)
		openToNamesakes = q.OpenToNamesakes
		listsUsers = listsUsers || len(q.Submit.Users)+len(q.Submit.Groups) > 0
		listsNamespaces = listsNamespaces || len(q.Submit.Namespaces) > 0
	}
	if allowed || openToNamesakes && s.mayUseWithoutACL(leaf, rule) {
		return nil
	}
	refusal := refusef(Closed, "user %q may not submit to queue %s", s.User, leaf)
	if openToNamesakes || listsNamespaces && !listsUsers && s.namesNamespace() {
		refusal = refusef(Closed, "namespace %q may not submit to queue %s", s.Namespace, leaf)
		refusal.OfNamespace = true
	}
	refusal.closedLeaf = leaf
	return refusal
}

// CheckStay judges a job that is counted at a path where the rules would not put it now. It returns a refusal if the
// job has asked for the nearest declared queue there, or for a name below it, and that queue is closed to its
// namespace. A parent is judged only if it or an ancestor has a guarantee.
func (p *Placer) CheckStay(o Origin, path string) *Refusal {
	nearest := p.nearest(path)
	if o.Requested == "" || p.nearest(FullPath(o.Requested)).path != nearest.path {
		return nil
	}
	s := search{Placer: p, Origin: o}
	refusal := s.checkAccess(nearest.path, &Rule{Queue: RequestedVariable})
	if refusal == nil || !refusal.OfNamespace || nearest.Parent && !p.isGuaranteed(nearest.path) {
		return nil
	}
	return s.withAdvice(refusal)
}

// isGuaranteed reports whether a queue or an ancestor of it has a guarantee.
func (p *Placer) isGuaranteed(path string) bool {
	for _, q := range p.along(path) {
		if len(q.Guarantee) > 0 {
			return true
		}
	}
	return false
}

// mayUseWithoutACL judges a leaf that is [Queue.OpenToNamesakes].
func (s search) mayUseWithoutACL(leaf string, rule *Rule) bool {
	if !s.namesNamespace() || s.isPolicysChoice(leaf, rule) {
		return true
	}
	namespace := strings.ToLower(escapeDots(s.Namespace))
	if slices.Contains(s.namesakes(leaf), namespace) {
		return true
	}
	if s.Requested == "" {
		return false
	}
	// A job may ask for the queue that it would get without asking.
	s.Requested = ""
	unasked, _ := s.place()
	return strings.EqualFold(unasked, leaf)
}

// namesakes returns the names on a leaf's path that open it to a namespace, in lower case. Root's name opens nothing.
// Nor does a name that a job has made up below a guarantee, since any namespace could enter there under its own.
func (p *Placer) namesakes(leaf string) (names []string) {
	belowGuarantee := false
	for path, q := range p.along(strings.ToLower(leaf)) {
		isDeclared := p.declared[path].Queue != nil
		if path != RootName && (isDeclared || !belowGuarantee) {
			_, name := SplitPath(path)
			names = append(names, name)
		}
		belowGuarantee = belowGuarantee || isDeclared && len(q.Guarantee) > 0
	}
	return names
}

// isPolicysChoice reports whether a rule has picked the leaf for the job, and has not just passed on the job's choice.
func (s search) isPolicysChoice(leaf string, rule *Rule) bool {
	pattern := rule.pattern()
	isRoot := func(variable, value string) bool {
		return strings.EqualFold(value, RootName) && strings.Contains(pattern, variable)
	}
	if isRoot(NamespaceVariable, s.Namespace) || isRoot(JobVariable, s.Job) || isRoot(RequestedVariable, s.Requested) {
		return false // "{namespace}.prod" would come to the full path of another team's queue
	}
	choice := indexOfAny(pattern, RequestedVariable, JobVariable)
	if choice < 0 {
		return true
	}
	passesOnRequest := rule.HeedsRequest()
	if passesOnRequest && IsFullPath(s.Requested) {
		return false // a full path replaces what stands before it
	}
	if indexOfAny(pattern[:choice], ownerVariables...) >= 0 {
		return true // the job chooses only within a subtree that was picked for it
	}
	return !passesOnRequest && s.isCreatedForJob(leaf)
}

// ownerVariables say whose a job is. The job cannot choose their values.
var ownerVariables = []string{
	NamespaceVariable, ParentQueueVariable, UserVariable, PrimaryGroupVariable, SecondaryGroupVariable,
}

// isCreatedForJob reports whether the job's name leads to a queue that is neither declared nor meant for someone else.
func (s search) isCreatedForJob(leaf string) bool {
	name := strings.ToLower(escapeDots(s.Job))
	declaredNames := strings.Split(strings.ToLower(s.nearest(leaf).path), ".")
	if s.declared[strings.ToLower(leaf)].Queue != nil || slices.Contains(declaredNames, name) {
		return false
	}
	return !s.mayPick(leaf, Origin{Namespace: name, User: name, Groups: []string{name, name}})
}

// mayPick reports whether any rule yields a leaf for an origin, whatever the rule's filters say.
func (p *Placer) mayPick(leaf string, o Origin) bool {
	return slices.ContainsFunc(p.rules, func(rule Rule) bool {
		path, _ := search{Placer: p, Origin: o}.follow(rule.unfiltered(), false)
		return strings.EqualFold(path, leaf)
	})
}

// indexOfAny returns where the first of some variables stands in a pattern, or -1.
func indexOfAny(pattern string, variables ...string) int {
	first := -1
	for _, variable := range variables {
		if i := strings.Index(pattern, variable); i >= 0 && (first < 0 || i < first) {
			first = i
		}
	}
	return first
}
