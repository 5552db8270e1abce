package policy

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// RecoveryName is the leaf, below any parent, for running jobs that have no other.
const RecoveryName = "@recovery@"

// Placer applies a policy's placement rules. Letter case is ignored in queue names, and created ones are in lower case.
type Placer struct {
	rules        []Rule
	drainDropped bool
	declared     map[string]declaredQueue // by lower-case path
	short        map[string][]string      // declared paths by lower-case last name
	patterns     map[string]*regexp.Regexp

	importedACLKey string
}

type declaredQueue struct {
	path string
	*Queue
}

// Undeclared returns the settings of a queue that exists just now although the policy does not declare it, or nil.
// It may be nil itself.
type Undeclared func(path string) *Queue

// NewPlacer indexes the queues of p.
func NewPlacer(p *Policy) *Placer {
	placer := &Placer{
		rules: p.Placement, drainDropped: p.DrainDropped, importedACLKey: p.ImportedACLKey,
		declared: map[string]declaredQueue{}, short: map[string][]string{}, patterns: map[string]*regexp.Regexp{},
	}
	for path, q := range p.Queues() {
		placer.declared[strings.ToLower(path)] = declaredQueue{path, q}
		_, name := SplitPath(strings.ToLower(path))
		placer.short[name] = append(placer.short[name], path)
	}
	for i := range p.Placement {
		for rule := &p.Placement[i]; rule != nil; rule = rule.Parent {
			for _, entry := range slices.Concat(rule.When.entries(), rule.Unless.entries()) {
				placer.patterns[entry], _ = patternOf(entry) // Validate reports one that does not compile
			}
		}
	}
	return placer
}

// search is one job's way through the rules.
type search struct {
	*Placer
	Origin
	undeclared    Undeclared
	nothingClosed bool
}

// Place returns the full path of the leaf that takes a job, or why none does.
func (p *Placer) Place(o Origin, undeclared Undeclared) (string, *Refusal) {
	s := search{p, o, undeclared, false}
	path, refusal := s.place()
	return path, s.withAdvice(refusal)
}

// Intended returns the leaf that would take a job if no queue were closed, or else the nearest declared queue on the path
// that it names. That is where a job that is found running is counted, and where one that is refused is shown.
func (p *Placer) Intended(o Origin) string {
	if path, refusal := (search{p, o, nil, true}).place(); refusal == nil {
		return path
	}
	return p.nearest(FullPath(o.Requested)).path
}

func (p *Placer) nearest(path string) declaredQueue {
	for path = strings.ToLower(path); p.declared[path].Queue == nil; {
		path, _ = SplitPath(path)
	}
	return p.declared[path]
}

func (s search) place() (string, *Refusal) {
	var telling *Refusal
	for i := range s.rules {
		rule := &s.rules[i]
		if rule.Reject && s.applies(rule) {
			if telling != nil {
				telling.Failure = 0
				telling.Message += ", and a placement rule rejects it"
				return "", telling
			}
			return "", refusef(0, "a placement rule rejects it")
		}
		path, refusal := s.follow(rule, false)
		if refusal == nil && path != "" {
			refusal = s.checkOpen(path, rule)
		}
		switch {
		case refusal == nil && path != "":
			return path, nil
		case refusal == nil:
		case refusal.Failure&rule.Final != 0:
			return "", refusal
		// To a job that names no queue, it is no news that a rule's queue is missing.
		case telling == nil && (refusal.Failure != Missing || s.Requested != ""), refusal.Failure == Closed && telling.Failure == Missing:
			telling = refusal
		}
	}
	return "", cmp.Or(telling, refusef(0, "no placement rule has a queue for user %q in namespace %q", s.User, s.Namespace))
}

func (s search) applies(rule *Rule) bool {
	return (rule.When.IsEmpty() || s.matches(rule.When)) && !s.matches(rule.Unless)
}

func (s search) matches(f Filter) bool {
	in := func(entries []string, values ...string) bool {
		return slices.ContainsFunc(entries, func(entry string) bool {
			if pattern := s.patterns[entry]; pattern != nil {
				return slices.ContainsFunc(values, pattern.MatchString)
			}
			return entry == Anyone || slices.Contains(values, entry)
		})
	}
	return in(f.Users, s.User) || in(f.Groups, s.Groups...) || in(f.Namespaces, s.Namespace) || in(f.Jobs, s.Job) || in(f.Requested, s.Requested)
}

// follow returns the leaf, or the parent, that a rule yields. It returns neither a path nor a refusal if it is skipped.
func (s search) follow(rule *Rule, wantParent bool) (string, *Refusal) {
	if rule.Reject || !s.applies(rule) {
		return "", nil
	}
	name, filled := s.expand(rule)
	if !filled {
		return "", nil
	}
	above := RootName
	switch first, rest, dotted := strings.Cut(name, "."); {
	case IsFullPath(name):
		name = rest
	case rule.Parent != nil:
		var refusal *Refusal
		if above, refusal = s.follow(rule.Parent, true); above == "" {
			return "", refusal
		}
	case strings.EqualFold(name, RootName) && (wantParent || rule.Queue == RequestedVariable && rule.Names != FlatNames):
		return s.find(RootName, rule, wantParent)
	case rule.Names == ShortNames && strings.HasPrefix(rule.Queue+".", SecondaryGroupVariable+"."):
		name = s.firstFurtherGroup(func(group string) bool { return len(s.short[strings.ToLower(group)]) == 1 }) + name[len(first):]
		if first, rest, dotted = strings.Cut(name, "."); first == "" {
			return "", nil
		}
		fallthrough
	case rule.Names == ShortNames:
		if paths := s.short[strings.ToLower(first)]; len(paths) > 1 {
			return "", refusef(Missing, "both %s and %s are called %q: give the full path", paths[0], paths[1], first)
		} else if len(paths) == 1 && dotted {
			above, name = paths[0], rest
		} else if len(paths) == 1 && paths[0] != RootName {
			above, _ = SplitPath(paths[0])
		}
	}
	path := above + "." + name
	if before, after, found := strings.Cut(path, SecondaryGroupVariable); found && strings.Contains(rule.Queue, SecondaryGroupVariable) {
		group := s.firstFurtherGroup(func(group string) bool { return s.declared[strings.ToLower(before+group)].Queue != nil })
		if group == "" {
			return "", nil
		}
		path = before + group + strings.ReplaceAll(after, SecondaryGroupVariable, group)
	}
	return s.find(path, rule, wantParent)
}

func escapeDots(value string) string { return strings.ReplaceAll(value, ".", "_dot_") }

// expand fills in every variable but the secondary group, which depends on where in the tree it stands.
func (s search) expand(rule *Rule) (name string, filled bool) {
	var parentQueue, primaryGroup string
	if s.Quota != nil {
		parentQueue = s.Quota.ParentQueue
	}
	if len(s.Groups) > 0 {
		primaryGroup = s.Groups[0]
	}
	var replacements []string
	for i, value := range []string{s.Requested, parentQueue, s.Namespace, s.Job, s.User, primaryGroup} {
		variable, isQueue := Variables[i], i < 2
		switch {
		case !strings.Contains(rule.Queue, variable):
			continue
		case value == "":
			return "", false
		case isQueue && IsFullPath(value) && strings.HasSuffix(rule.Queue, variable):
			return value, true
		case !isQueue || rule.Names == FlatNames:
			value = escapeDots(value)
		}
		replacements = append(replacements, variable, value)
	}
	if len(replacements) == 2 {
		return strings.ReplaceAll(rule.Queue, replacements[0], replacements[1]), true // far cheaper than a Replacer
	}
	return strings.NewReplacer(replacements...).Replace(rule.Queue), true
}

func (s search) firstFurtherGroup(hasQueue func(group string) bool) string {
	for _, group := range s.Groups[min(1, len(s.Groups)):] {
		if hasQueue(escapeDots(group)) {
			return escapeDots(group)
		}
	}
	return ""
}

// find returns a path as the tree spells it, if there is such a queue or the rule may create one.
func (s search) find(path string, rule *Rule, wantParent bool) (string, *Refusal) {
	if strings.Count(path, ".") > MaxDepth {
		return "", refusef(Invalid, "queue %.100q is nested more than %d deep", path, MaxDepth)
	}
	nearest := s.nearest(path)
	found, isParent := nearest.path, nearest.Parent
	created := strings.Split(strings.ToLower(path), ".")[strings.Count(found, ".")+1:]
	checkName := CheckName
	if rule.Names == FlatNames {
		checkName = CheckPlainName
	}
	for i, name := range created {
		if err := checkName(name); err != nil {
			return "", refusef(Invalid, "%v", err)
		}
		if name == RecoveryName {
			return "", refusef(Invalid, "no job may ask for the queue %s", RecoveryName)
		}
		if !rule.Create || nearest.Parent && len(created) > nearest.CreateDepth {
			return "", refusef(Missing, "queue %q is not in the policy", path)
		}
		if !isParent {
			return "", refusef(Invalid, "queue %q is not in the policy, and %s is a leaf", path, found)
		}
		found, isParent = found+"."+name, wantParent || i < len(created)-1
		if s.undeclared == nil {
			continue
		}
		if existing := s.undeclared(found); existing != nil && existing.Draining && s.drainDropped {
			return "", refusef(Closed, "queue %s has been dropped from the policy, and takes no new jobs while it drains", found)
		} else if existing != nil {
			isParent = existing.Parent
		}
	}
	switch {
	case wantParent && !isParent:
		return "", refusef(Invalid, "a parent rule yields %s, which is a leaf", found)
	case isParent && !wantParent:
		return "", refusef(Missing, "queue %q is a parent, and only leaves take work", found)
	}
	return found, nil
}
