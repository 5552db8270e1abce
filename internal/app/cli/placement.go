package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/policy"
)

func describePlacement(p *policy.Policy) string {
	var text strings.Builder
	text.WriteString("Placement, by the first rule that yields a queue:\n")
	for i, rule := range p.Placement {
		fmt.Fprintf(&text, "  %d. %s\n", i+1, describeRule(rule))
	}
	heedsRequests := slices.ContainsFunc(p.Placement, policy.Rule.HeedsRequest)
	if heedsRequests && p.Root.OpenToNamesakes {
		text.WriteString(`A queue without "submit" is open to the namespace that has its name, ` +
			"or that of a queue above it.\n")
	} else if heedsRequests && p.Root.Submit.IsEveryone() {
		text.WriteString("Any pod may ask for any queue.\n")
	}
	fmt.Fprintf(&text, "Node choice: %s", p.Nodes.Strategy)
	text.WriteString(describeLocalityDelay(p.Nodes.NodeDelay, "nodes"))
	text.WriteString(describeLocalityDelay(p.Nodes.RackDelay, "racks"))
	if levels := p.Nodes.Topology; len(levels) > 0 {
		fmt.Fprintf(&text, "\nTopology, from the widest level: %s", strings.Join(levels, ", "))
	}
	for _, class := range slices.Sorted(maps.Keys(p.DeviceClasses)) {
		fmt.Fprintf(&text, "\nThe devices of the class %s count as %s.", class, p.DeviceClasses[class])
	}
	return text.String() + "\n"
}

func describeLocalityDelay(delay time.Duration, preferred string) string {
	switch delay {
	case 0:
		return ""
	case policy.Never:
		return "; a pod waits for ever for its preferred " + preferred
	}
	return "; a pod waits " + rough.Time(delay) + " for its preferred " + preferred
}

func describeACL(acl policy.ACL) string {
	return describeFilter(policy.Filter{Users: acl.Users, Groups: acl.Groups, Namespaces: acl.Namespaces}, " and ")
}

// hasNamesake reports whether a namespace could be named like a queue, or like an ancestor of it other than root.
func hasNamesake(path string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(path), ".")[1:], policy.IsNamespaceName)
}

func describeRule(rule policy.Rule) string {
	text := rule.Queue
	if rule.Reject {
		text = "reject"
	} else if rule.Queue == policy.RequestedVariable {
		text += " (the queue that the pod names)"
	}
	if rule.Parent != nil {
		text += " under (" + describeRule(*rule.Parent) + ")"
	}
	if rule.Create {
		text += ", created if missing"
	}
	if !rule.When.IsEmpty() {
		text += ", for " + describeFilter(rule.When, " or ")
	}
	if !rule.Unless.IsEmpty() {
		text += ", but not for " + describeFilter(rule.Unless, " or ")
	}
	if rule.Final == policy.AnyFailure {
		text += "; if that fails, the job is refused"
	}
	return text
}

func describeFilter(f policy.Filter, between string) string {
	var parts lines
	add := func(kind string, entries []string) {
		parts.addf(len(entries) > 0, "%s %s", rough.Noun(len(entries), kind), strings.Join(entries, ", "))
	}
	add("user", f.Users)
	add("group", f.Groups)
	add("namespace", f.Namespaces)
	add("job", f.Jobs)
	add("requested queue", f.Requested)
	return strings.Join(parts, between)
}

// mayCreateIn reports whether a rule could put a parent's template to use.
func mayCreateIn(rule policy.Rule, parent string) bool {
	queue := rule.Queue
	for above := rule.Parent; above != nil && !policy.IsFullPath(queue); above = above.Parent {
		queue = above.Queue + "." + queue
	}
	path := policy.FullPath(queue)
	fixed, _, varies := strings.Cut(strings.ToLower(path), "{")
	base, _ := policy.SplitPath(fixed)
	parent = strings.ToLower(parent)
	goesDeeper := varies && strings.Count(path, ".") > strings.Count(fixed, ".")
	goesAnywhere := rule.Names == policy.ShortNames || strings.HasSuffix(queue, policy.RequestedVariable)
	return rule.Create && (parent == base || goesDeeper && strings.HasPrefix(parent, base+".") || goesAnywhere)
}
