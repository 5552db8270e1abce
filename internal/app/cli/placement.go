package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
)

func describePlacement(p *policy.Policy) string {
	var text strings.Builder
	text.WriteString("Placement:\n")
	for i, rule := range p.Placement {
		fmt.Fprintf(&text, "  %d. %s\n", i+1, describeRule(rule))
	}
	heedsRequests := slices.ContainsFunc(p.Placement, policy.Rule.HeedsRequest)
	if heedsRequests && p.Root.OpenToNamesakes {
		text.WriteString(`A pod may ask for a queue without "submit" ` +
			"from a namespace named like it or like an ancestor.\n")
	} else if heedsRequests && p.Root.Submit.IsEveryone() {
		text.WriteString("Any pod may ask for any queue.\n")
	}
	fmt.Fprintf(&text, "Node choice: %s", p.Nodes.Strategy)
	for i, delay := range []string{roughDelay(p.Nodes.NodeDelay), roughDelay(p.Nodes.RackDelay)} {
		if delay != "" {
			fmt.Fprintf(&text, "; a task holds out %s for its preferred %s", delay, []string{"nodes", "racks"}[i])
		}
	}
	return text.String() + "\n"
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
		text += ", or else no queue"
	}
	return text
}

func describeFilter(f policy.Filter, between string) string {
	var parts []string
	for i, entries := range [][]string{f.Users, f.Groups, f.Namespaces, f.Jobs, f.Requested} {
		if len(entries) > 0 {
			parts = append(parts, []string{"user", "group", "namespace", "job", "requested queue"}[i]+" "+strings.Join(entries, ", "))
		}
	}
	return strings.Join(parts, between)
}

// mayCreateIn reports whether a rule could put a parent's template to use.
func mayCreateIn(rule policy.Rule, parent string) bool {
	queue := rule.Queue
	for above := rule.Parent; above != nil && !policy.IsFullPath(queue); above = above.Parent {
		queue = above.Queue + "." + queue
	}
	fixed, _, varies := strings.Cut(strings.ToLower(policy.FullPath(queue)), "{")
	base, _ := policy.SplitPath(fixed)
	parent = strings.ToLower(parent)
	deeper := varies && strings.Count(policy.FullPath(queue), ".") > strings.Count(fixed, ".") && strings.HasPrefix(parent, base+".")
	return rule.Create && (parent == base || deeper || rule.Names == policy.ShortNames || strings.HasSuffix(queue, policy.RequestedVariable))
}
