package policy

import (
	"regexp"
	"slices"
	"strings"
)

// RecoveryName is the leaf, below any parent, for running jobs that have no other.
const RecoveryName = "@recovery@"

// Placer applies a policy's placement rules. Letter case is ignored in queue names, and new names are in lower case.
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
// The function may be nil itself.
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
			for _, entry := range slices.Concat(rule.When.Entries(), rule.Unless.Entries()) {
				placer.patterns[entry], _ = patternOf(entry) // Validate reports a pattern that does not compile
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

// Intended returns the leaf that would take a job if no queue were closed, or else the nearest declared queue on the
// path that it names. A job that is found running is counted there, and a job that is refused is shown there.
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
	var telling *Refusal // the refusal that best explains why no rule has placed the job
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
		case s.tellsMore(refusal, telling):
			telling = refusal
		}
	}
	if telling != nil {
		return "", telling
	}
	return "", refusef(0, "no placement rule has a queue for user %q in namespace %q", s.User, s.Namespace)
}

// tellsMore reports whether a refusal explains more than an earlier refusal, which may be nil.
func (s search) tellsMore(refusal, earlier *Refusal) bool {
	if earlier == nil {
		// To a job that names no queue, it is no news that a rule's queue is missing.
		return refusal.Failure != Missing || s.Requested != ""
	}
	return refusal.Failure == Closed && earlier.Failure == Missing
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
	return in(f.Users, s.User) || in(f.Groups, s.Groups...) || in(f.Namespaces, s.Namespace) || in(f.Jobs, s.Job) ||
		in(f.Requested, s.Requested)
}

// follow returns the leaf or the parent that a rule yields. For a rule that is skipped it returns no refusal either.
func (s search) follow(rule *Rule, wantParent bool) (string, *Refusal) {
	if rule.Reject || !s.applies(rule) {
		return "", nil
	}
	name, filled := s.expand(rule)
	if !filled {
		return "", nil
	}
	above := RootName
	var refusal *Refusal
	mayYieldRoot := wantParent || rule.Queue == RequestedVariable && rule.Names != FlatNames
	switch {
	case IsFullPath(name):
		_, name, _ = strings.Cut(name, ".")
	case rule.Parent != nil:
		above, refusal = s.follow(rule.Parent, true)
	case strings.EqualFold(name, RootName) && mayYieldRoot:
		return s.find(RootName, rule, wantParent)
	case rule.Names == ShortNames:
		above, name, refusal = s.resolveShortName(rule, name)
	}
	if above == "" {
		return "", refusal
	}
	path, filled := s.fillSecondaryGroup(rule, above+"."+name)
	if !filled {
		return "", nil
	}
	return s.find(path, rule, wantParent)
}

// resolveShortName looks for a path's first name throughout the tree. It returns a parent and the path below that, or
// no parent if the rule fails or is skipped.
func (s search) resolveShortName(rule *Rule, name string) (above, below string, refusal *Refusal) {
	first, rest, dotted := strings.Cut(name, ".")
	if strings.HasPrefix(rule.Queue+".", SecondaryGroupVariable+".") {
		group := s.firstFurtherGroup(func(group string) bool { return len(s.short[strings.ToLower(group)]) == 1 })
		if group == "" {
			return "", "", nil
		}
		name = group + name[len(first):]
		first = group
	}
	switch paths := s.short[strings.ToLower(first)]; {
	case len(paths) > 1:
		return "", "", refusef(Missing, "both %s and %s are called %q: give the full path", paths[0], paths[1], first)
	case len(paths) == 1 && dotted:
		return paths[0], rest, nil
	case len(paths) == 1 && paths[0] != RootName:
		above, _ = SplitPath(paths[0])
		return above, name, nil
	}
	return RootName, name, nil
}

// fillSecondaryGroup replaces that variable by the first further group for which the path up to it is declared.
func (s search) fillSecondaryGroup(rule *Rule, path string) (filledPath string, filled bool) {
	before, after, found := strings.Cut(path, SecondaryGroupVariable)
	if !found || !strings.Contains(rule.Queue, SecondaryGroupVariable) {
		return path, true
	}
	isDeclared := func(group string) bool { return s.declared[strings.ToLower(before+group)].Queue != nil }
	group := s.firstFurtherGroup(isDeclared)
	return before + group + strings.ReplaceAll(after, SecondaryGroupVariable, group), group != ""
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
			refusal := refusef(Missing, "queue %q is not in the policy", path)
			if found == RootName {
				refusal.unknownTop = created[0]
			}
			return "", refusal
		}
		if !isParent {
			return "", refusef(Invalid, "queue %q is not in the policy, and %s is a leaf", path, found)
		}
		found += "." + name
		isParent = wantParent || i < len(created)-1
		if s.undeclared == nil {
			continue
		}
		existing := s.undeclared(found)
		if existing == nil {
			continue
		}
		if existing.Draining && s.drainDropped {
			const format = "queue %s has been dropped from the policy, and takes no new jobs while it drains"
			return "", refusef(Closed, format, found)
		}
		isParent = existing.Parent
	}
	switch {
	case wantParent && !isParent:
		return "", refusef(Invalid, "a parent rule yields %s, which is a leaf", found)
	case isParent && !wantParent:
		return "", refusef(Missing, "queue %q is a parent, and only leaves take work", found)
	}
	return found, nil
}
