package yunikorn

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// subject is a user or a group that a limit names, or the wildcard of either.
type subject struct {
	kind *nameKind
	name string
}

func (s subject) String() string { return fmt.Sprintf("%s %q", s.kind.word, s.name) }

func (s subject) wildcard() subject { return subject{s.kind, policy.Anyone} }

// chooseRootLimits returns the limits that apply to root: its own, or else the partition's.
func chooseRootLimits(own, partition yamlfile.Value) yamlfile.Value {
	ofRoot, ofPartition := own.List(), partition.List()
	if len(ofRoot) == 0 {
		return partition
	}
	same := func(v, w yamlfile.Value) bool {
		a, b := readLimit(v), readLimit(w)
		return slices.Equal(a.Users, b.Users) && slices.Equal(a.Groups, b.Groups) &&
			maps.Equal(a.Maximum, b.Maximum) && reflect.DeepEqual(a.MaxJobs, b.MaxJobs)
	}
	if len(ofPartition) > 0 && !slices.EqualFunc(ofRoot, ofPartition, same) {
		partition.Warnf("the partition's limits have no effect: root has others, on line %d %s",
			own.At().Line, refusedSince("1.5"))
	}
	return own
}

func readLimit(v yamlfile.Value) policy.Limit {
	failed := v.Watch()
	k := readKeys(v, "limit", "users", "groups", "maxresources", "maxapplications") // "limit" is a description
	limit := policy.Limit{
		At: v.At(), Users: readLimitNames(k["users"], userNames), Groups: readLimitNames(k["groups"], groupNames),
	}
	if !failed() && len(limit.Users)+len(limit.Groups) == 0 {
		v.Errorf(`a limit needs "users" or "groups"`)
	}

	failed = v.Watch()
	resources := k["maxresources"]
	maximum, allZero := readAmounts(resources)
	limit.Maximum = maximum
	limit.MaxJobs = readMaxApplications(k["maxapplications"])
	switch {
	case failed(), !v.IsMap():
	case limit.MaxJobs == nil && (allZero || len(resources.Entries()) == 0):
		v.Errorf(`a limit needs "maxresources" or "maxapplications", with an amount above zero`)
	case allZero:
		resources.Warnf("%q has no effect: all of its amounts are zero %s", resources.Name(), refusedSince("1.4"))
	}
	return limit
}

func readLimitNames(list yamlfile.Value, kind *nameKind) (names []string) {
	for _, v := range list.List() {
		name := yamlfile.Parsed(v, "", func(name string) (string, error) {
			if name != policy.Anyone && !kind.legal.MatchString(name) {
				return "", fmt.Errorf(`%.80q is not a valid %s name: a limit takes names, or "*", and no patterns`,
					name, kind.word)
			}
			return name, nil
		})
		if name != "" {
			names = append(names, name)
		}
	}
	return names
}

// setLimits reads the limits of a queue whose own caps are known.
func (l *level) setLimits(list yamlfile.Value) {
	items := list.List()
	if len(items) == 0 {
		return
	}
	l.limitOn = map[subject]policy.Limit{}
	ofQueue := policy.Limit{Maximum: l.queue.Maximum.Fixed(), MaxJobs: l.queue.MaxJobs}
	groups := 0
	for _, v := range items {
		limit := readLimit(v)
		if excess := excessOver(limit, ofQueue); excess != "" {
			v.Warnf("this limit allows %s that %s has in all %s", excess, l.path, refusedSince("1.3"))
		}
		limit.Users = l.enrol(v, limit, userNames, limit.Users)
		limit.Groups = l.enrol(v, limit, groupNames, limit.Groups)
		groups += len(limit.Groups)
		if groups == 1 && slices.Contains(limit.Groups, policy.Anyone) {
			v.Warnf(`with no named group before it, group "*" is one pool for everyone, not one for each group %s`,
				refusedSince("1.3"))
		}
		// A limit on nothing that pods use still exempts its names from the wildcard, so it must stay.
		if limit.Maximum == nil && limit.MaxJobs == nil {
			limit.MaxJobs = new(maxJobs)
		}
		if len(limit.Users)+len(limit.Groups) > 0 {
			l.queue.Limits = append(l.queue.Limits, limit)
		}
	}
}

// enrol records a limit on some names, and returns the names that had no limit on this queue yet.
func (l *level) enrol(v yamlfile.Value, limit policy.Limit, kind *nameKind, names []string) (fresh []string) {
	for _, name := range names {
		s := subject{kind, name}
		if first, repeated := l.limitOn[s]; repeated {
			v.Warnf("%v already has a limit on line %d, which is the one that holds %s",
				s, first.At.Line, refusedSince("1.3"))
			continue
		}
		if _, late := l.limitOn[s.wildcard()]; late {
			v.Warnf(`%v comes after "*", and has its own limit all the same %s`, s, refusedSince("1.3"))
		}
		if !l.compareAbove(v, limit, s, s, "1.4") {
			l.compareAbove(v, limit, s, s.wildcard(), "1.5")
		}
		l.limitOn[s] = limit
		fresh = append(fresh, name)
	}
	return fresh
}

// compareAbove warns if a limit gives s more than an ancestor gives other. It reports whether any ancestor names other.
func (l *level) compareAbove(v yamlfile.Value, limit policy.Limit, s, other subject, release string) (named bool) {
	for above := l.above; above != nil; above = above.above {
		outer, found := above.limitOn[other]
		if !found {
			continue
		}
		excess := excessOver(limit, outer)
		if excess == "" && limit.MaxJobs == nil && outer.MaxJobs != nil {
			excess = fmt.Sprintf("any number of applications, above the %d", *outer.MaxJobs)
		}
		if excess != "" {
			v.Warnf("%v is allowed %s that %s gives %v %s", s, excess, above.path, other, refusedSince(release))
			return true
		}
		named = true
	}
	return named
}

// excessOver words the first amount in which a limit passes a bound, as in "8 vcore, above the 4", or returns "".
func excessOver(limit, bound policy.Limit) string {
	for _, name := range limit.Maximum.Names() {
		if maximum, capped := bound.Maximum[name]; capped && limit.Maximum[name] > maximum {
			return describe(name, limit.Maximum[name]) + ", above the " + resource.Format(name, maximum)
		}
	}
	if limit.MaxJobs != nil && bound.MaxJobs != nil && *limit.MaxJobs > *bound.MaxJobs {
		return fmt.Sprintf("%d applications, above the %d", *limit.MaxJobs, *bound.MaxJobs)
	}
	return ""
}
