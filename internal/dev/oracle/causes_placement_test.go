package oracle

import (
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
)

var placementCauses = []cause{
	{"refused-file", loading, func(c *comparison) verdict {
		// Ambari used to give root -1 of a label that nothing else names.
		isAmbaris := strings.Contains(c.hadoop.Refusal, "queue root for label=default")
		return finalIf(c.hadoop.Refusal != "" && (isAmbaris || slices.ContainsFunc(lenientWarnings, c.warns)))
	}},
	{"largest-container", loading, func(c *comparison) verdict {
		return finalIf(strings.Contains(c.hadoop.Refusal, "cannot be larger than the cluster setting"))
	}},
	{"primary-as-secondary", placement, (*comparison).countPrimaryAsSecondary},
	{"rule-yields-parent", placement, func(c *comparison) verdict {
		return c.dropIfRefused(c.Scheduler == fair, "is not a leaf queue")
	}},
	{"no-capacity", placement, func(c *comparison) verdict {
		return c.dropIfRefused(true, "already has 0 applications")
	}},
	{"refused-request", placement, func(c *comparison) verdict {
		ours := c.ours().jobs[c.differences[0].job]
		if c.dropIfRefused(c.warns("node-labels.enabled"), "Invalid label resource request") == undone {
			return undone
		}
		return c.dropIfRefused(ours.Masters+ours.Running == 0, "Invalid resource request")
	}},
	{"reservable-queue", placement, func(c *comparison) verdict {
		path := c.theirs().Jobs[c.differences[0].job].Queue
		return finalIf(c.warns("<reservation>") && strings.HasSuffix(path, "-default"))
	}},
	{"created-by-name", placement, (*comparison).findCreatedByName},
	{"unknown-first-name", placement, func(c *comparison) verdict {
		parent, _ := policy.SplitPath(c.ours().jobs[c.differences[0].job].Queue)
		isCreatedInRoot := strings.Count(parent, ".") == 1 && !c.ours().queues[parent].Declared
		isInHadoop := slices.ContainsFunc(c.theirs().Queues, func(q queueFigures) bool { return q.Path == parent })
		return finalIf(c.Scheduler == capacity && isCreatedInRoot && !isInHadoop)
	}},
}

// lenientWarnings are parts of what allot says of a file that Hadoop refuses.
var lenientWarnings = []string{"refuse", "can place nothing", "above its own guarantee"}

// never is after the end of every case.
const never = 1e6

// dropIfRefused keeps the first misplaced job from allot, if Hadoop has refused it with some words.
func (c *comparison) dropIfRefused(applies bool, words string) verdict {
	i := c.differences[0].job
	if !applies || !strings.Contains(c.theirs().Jobs[i].Refusal, words) {
		return absent
	}
	c.own.Jobs[i].At = never
	return undone
}

// countPrimaryAsSecondary gives the misplaced job its primary group once more, if that changes where it goes.
func (c *comparison) countPrimaryAsSecondary() verdict {
	i := c.differences[0].job
	j := &c.own.Jobs[i]
	if c.Scheduler != fair || len(j.Groups) != len(c.Jobs[i].Groups) {
		return absent
	}
	placer, groups := policy.NewPlacer(c.allot.policy), slices.Concat(j.Groups[:1], j.Groups)
	before, _ := placer.Place(policy.Origin{Requested: j.Queue, User: j.User, Groups: j.Groups}, nil)
	after, _ := placer.Place(policy.Origin{Requested: j.Queue, User: j.User, Groups: groups}, nil)
	if before == after {
		return absent
	}
	j.Groups = groups
	return undone
}

// findCreatedByName sends a job where Hadoop has, if that is a queue which was created for an earlier job, and is named
// like this job's user or one of its groups.
func (c *comparison) findCreatedByName() verdict {
	i := c.differences[0].job
	j, path := c.Jobs[i], c.theirs().Jobs[i].Queue
	isCreated := slices.ContainsFunc(c.theirs().Jobs[:i], func(earlier jobState) bool {
		parent, _ := policy.SplitPath(path)
		return earlier.Queue == path || strings.HasPrefix(earlier.Queue, parent+".")
	})
	names := strings.Split(path, ".")
	isNamesake := slices.ContainsFunc(append([]string{j.User}, j.Groups...), func(name string) bool {
		return slices.Contains(names, strings.ReplaceAll(name, ".", "_dot_"))
	})
	if c.Scheduler != capacity || !isCreated || !isNamesake || c.ours().queues[path].Declared {
		return absent
	}
	rule := policy.Rule{Queue: path, Create: true, When: policy.Filter{Jobs: []string{j.Name}}}
	c.allot.policy.Placement = slices.Insert(c.allot.policy.Placement, 0, rule)
	return undone
}
