package capacity

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
)

// The beginnings of the keys of auto-creation, after a queue's path.
const (
	managed         = "auto-create-child-queue."
	managedTemplate = "leaf-queue-template."
	flexible        = "auto-queue-creation-v2."
	anyTemplate     = flexible + "template."
	leafTemplate    = flexible + "leaf-template."
	parentTemplate  = flexible + "parent-template."
)

// wildcard stands for any name in the path of a template.
const wildcard = "*"

// readAutoCreation gives a declared parent its templates.
func (t *translator) readAutoCreation(q *queue, children []*queue) {
	// Where nothing is created, a template is still there for the jobs that are found running without a queue.
	q.Template = q.child("", settings{}, false).Queue

	isManaged, isFlexible := q.get(managed+"enabled"), q.get(flexible+"enabled")
	unweighted := slices.IndexFunc(children, func(child *queue) bool {
		return child.kind == percentage || child.kind == absolute
	})
	switch {
	case isManaged.Bool(false):
		if isFlexible.Bool(false) {
			isFlexible.Warnf("%s has no effect beside %senabled", isFlexible.Key, managed)
		}
		if len(children) > 0 {
			isManaged.Warnf("%s both lists queues and creates them, so the created ones are guaranteed only "+
				"what is left%s", q.path, refusedNow)
		}
		t.readManaged(q)
	case !isFlexible.Bool(false):
	case t.capacities.legacyMode && unweighted >= 0:
		child := children[unweighted]
		isFlexible.Warnf("%s has no effect: it needs weights, and the capacity of %s is %s",
			isFlexible.Key, child.path, child.kind)
	default:
		const key = flexible + "maximum-queue-depth"
		depth := boundedInt(q.get(key).Or(t.global(key)), 2, policy.MaxDepth)
		t.readFlexible(q, depth, depth)
	}
	t.creates = t.creates || q.CreateDepth > 0
}

// readManaged reads the older kind of auto-creation, which makes leaves alone.
func (t *translator) readManaged(q *queue) {
	leaf := q.child("", settings{t.site.Config, []string{prefix + q.path + "." + managedTemplate}}, false)
	capacity := leaf.get("capacity")
	if !capacity.Set {
		q.get(managed+"enabled").Warnf("the queues created in %s are guaranteed nothing, since it has no %scapacity",
			q.path, managedTemplate)
	}
	leaf.At = cmp.Or(capacity.At, leaf.At)
	t.readCapacities(leaf)
	t.readQueue(leaf)
	t.managed = append(t.managed, q.path)
	q.CreateDepth = 1
	q.Template = leaf.Queue
}

// readFlexible reads the templates for some levels below q, which is itself a template after the first.
func (t *translator) readFlexible(q *queue, levels, maxWildcards int) {
	if levels == 0 || t.tooLarge {
		return
	}
	paths := t.templatePaths(q.path, maxWildcards)
	template := func(own string, isParent bool) *queue {
		s := settings{config: t.site.Config}
		for _, kind := range []string{own, anyTemplate} {
			for _, path := range paths {
				s.prefixes = append(s.prefixes, prefix+path+"."+kind)
			}
		}
		child := q.child("", s, isParent)
		child.At = cmp.Or(s.get("capacity").At, child.At)
		child.Guarantee = policy.UniformSize(t.capacities.shared, policy.Portion{Kind: policy.Weighted, Value: 1})
		child.kind = weight
		t.readCapacities(child)
		return child
	}

	leaf := template(leafTemplate, false)
	// Such a leaf is often one user's, and a small part of its parent, so YARN lifts the limits within it.
	leaf.UserLimit, leaf.Drivers = new(*leaf.UserLimit), new(*leaf.Drivers)
	leaf.UserLimit.Factor = 0
	leaf.Drivers.Share = 1
	t.readQueue(leaf)
	q.CreateDepth = levels
	q.Template = leaf.Queue
	if levels == 1 {
		return
	}

	t.parentTemplates++
	if t.parentTemplates > policy.MaxQueues {
		t.refuseSize(q.At, "more than %d levels of auto-creation in all", policy.MaxQueues)
	}
	parent := template(parentTemplate, true)
	t.readQueue(parent)
	t.readFlexible(parent, levels-1, maxWildcards)
	q.ParentTemplate = parent.Queue
}

// templatePaths returns the paths whose templates apply below a parent: its own, and then that with more and more of
// its last names as wildcards. Root's name is never a wildcard.
func (t *translator) templatePaths(path string, maxWildcards int) []string {
	names := strings.Split(path, ".")
	paths := []string{path}
	for i := len(names) - 1; i >= max(len(names)-maxWildcards, 1); i-- {
		names[i] = wildcard
		if wider := strings.Join(names, "."); t.index.templated[wider] {
			paths = append(paths, wider)
		}
	}
	return slices.Compact(paths)
}
