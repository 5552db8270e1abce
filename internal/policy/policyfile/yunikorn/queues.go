package yunikorn

import (
	"fmt"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

var queueKeys = []string{
	"name", "parent", "queues", "resources", "maxapplications", "limits", "submitacl", "adminacl", "properties",
	"childtemplate",
}

// level is a queue that is being read, with what its descendants inherit or are checked against.
type level struct {
	above      *level // nil for root
	path       string
	queue      *policy.Queue
	properties properties
	template   template
	limitOn    map[subject]policy.Limit
}

// readRoot reads a partition's queues, and puts root above them unless root is the only queue at the top.
func (r *reader) readRoot(queues, partitionLimits yamlfile.Value) *policy.Queue {
	v, k := queues, keys{"queues": queues}
	top := queues.List()
	for _, item := range top {
		switch its := readKeys(item, queueKeys...); {
		case !strings.EqualFold(its["name"].Text(""), policy.RootName):
		case len(top) == 1:
			v, k = item, its
		default:
			item.Warnf("this queue is root.root: it has siblings, so as in YuniKorn another root is put above them all")
		}
	}
	resources := readKeys(k["resources"], resourcesKeys...)
	if resources["guaranteed"].Present() || resources["max"].Present() {
		k["resources"].Errorf("root cannot have resources: its size is the cluster's")
	}
	delete(k, "resources")
	k["limits"] = chooseRootLimits(k["limits"], partitionLimits)

	root := &level{
		path:       policy.RootName,
		properties: defaultProperties,
		template:   template{leaf: r.newQueue("", defaultProperties)},
	}
	r.readQueue(v, k, root)
	if q := root.queue; q.PriorityOffset != 0 || q.PriorityFence {
		k["properties"].Warnf("priority.offset and priority.policy have no effect on root, which has no siblings")
		q.PriorityOffset, q.PriorityFence = 0, false
	}
	return root.queue
}

func (r *reader) readChild(v yamlfile.Value, above *level) *policy.Queue {
	k := readKeys(v, queueKeys...)
	l := &level{
		above:      above,
		path:       above.path + "." + r.readName(v, k["name"]),
		properties: above.properties.inherited(),
		template:   above.template,
	}
	r.readQueue(v, k, l)

	switch own, parents := l.queue.MaxJobs, above.queue.MaxJobs; {
	case parents == nil:
	case own == nil:
		v.Warnf("%s has no maxapplications, although its parent has, and shares the parent's %d %s",
			l.path, *parents, refusedSince("1.2"))
	case *own > *parents:
		k["maxapplications"].Warnf("%s has a maxapplications of %d, above its parent's %d, which holds too %s",
			l.path, *own, *parents, refusedSince("1.2"))
	}
	return l.queue
}

// readName returns a queue's name. A bad name is replaced, so that it is one error and the subtree is still checked.
func (r *reader) readName(queue, name yamlfile.Value) string {
	failed := queue.Watch()
	if name.Present() {
		check := func(text string) (string, error) { return text, policy.CheckPlainName(text) }
		text := yamlfile.Parsed(name, "", check)
		if !failed() {
			return strings.ToLower(text)
		}
	} else if queue.IsMap() {
		queue.Errorf(`this queue has no "name"`)
	}
	r.misnamed++
	return fmt.Sprintf("(misnamed %d)", r.misnamed)
}

// readQueue fills in a level that has its path and what it inherits, and reads the subtree.
func (r *reader) readQueue(v yamlfile.Value, k keys, l *level) {
	r.queues++
	own := k["properties"].Entries()
	l.properties = r.readProperties(own, l.properties)

	_, name := policy.SplitPath(l.path)
	q := r.newQueue(name, l.properties)
	l.queue = q
	q.At = v.At()
	q.MaxJobs = readMaxApplications(k["maxapplications"])
	q.Submit = readACL(k["submitacl"]).Union(readACL(k["adminacl"]))
	readResources(k["resources"], q)
	l.setLimits(k["limits"])

	children := k["queues"].List()
	q.Parent = len(children) > 0 || l.above == nil
	if flagged := readBool(k["parent"], q.Parent); q.Parent && !flagged {
		k["parent"].Warnf(`"parent: false" has no effect: root, and any queue with children, is a parent`)
	} else {
		q.Parent = flagged
	}
	if !q.Parent {
		if unused := k["childtemplate"]; unused.Present() {
			unused.Warnf(`%q has no effect on a leaf: add "parent: true"`, unused.Name())
		}
		return
	}

	l.template = r.readTemplate(k["childtemplate"], l.template)
	if r.createsQueues {
		q.Template = l.template.leaf
		r.keepFromCreated(l, own)
	} else {
		// A blank template is left out of a conversion, where any other would have no effect.
		q.Template = q.BlankChild()
	}
	for _, child := range children {
		// Aliases can multiply a small file into millions of queues. Validate refuses even one queue too many.
		if r.queues > policy.MaxQueues {
			break
		}
		q.Children = append(q.Children, r.readChild(child, l))
	}
}
