package oracle

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// randomCases is how many there are for each scheduler.
const randomCases = 1000

// The first jobs arrive at firstArrival and fill the cluster. The others arrive at lateArrival, and must reclaim.
const (
	emptyLook    = 0
	firstArrival = 1
	fullLook     = 5
	lateArrival  = 10
)

// groupsOf has the users, each with its primary group first. Some are named like queues, for the placement rules.
var groupsOf = map[string][]string{
	"u1": {"g1"}, "u2": {"g1", "b"}, "u3": {"g2", "x", "a"}, "u.4": {"a", "g2"}, "b": {"b", "c"},
}

var users = []string{"u1", "u2", "u3", "u.4", "b"}

// dice has what the random cases of both schedulers share.
type dice struct {
	*rand.Rand
	*testCase
	// unit is the size of every container and master, unless hasShapes is set.
	unit size
	// With hasShapes, containers differ in size. There is then one node, so that packing plays no part.
	hasShapes, hasGPUs, preempts bool
}

func newDice(scheduler string, seed int) *dice {
	name := fmt.Sprint(scheduler, "-", seed)
	d := &dice{
		Rand:     rand.New(rand.NewPCG(uint64(seed), uint64(len(scheduler)))),
		testCase: &testCase{Name: name, Scheduler: scheduler, Settings: map[string]string{}},
	}
	d.unit = size{Memory: pick[int64](d, 1024, 1024, 2048), Cores: 1}
	d.hasShapes, d.preempts = d.chance(30), d.chance(50)
	d.Looks = []int{emptyLook, fullLook}
	return d
}

func (d *dice) chance(percent int) bool { return d.IntN(100) < percent }

func (d *dice) between(least, most int) int { return least + d.IntN(most-least+1) }

func pick[T any](d *dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// addNodes leaves spare cores, unless the policy shares them.
func (d *dice) addNodes(label string, sharesCores bool) {
	count, containers := d.between(2, 5), int64(d.between(8, 24))
	if d.Scheduler == capacity {
		// Fewer of the deepest guarantees are then below one container.
		containers *= 2
	}
	if d.hasShapes {
		count, containers = 1, int64(d.between(60, 160))
	}
	s := size{Memory: containers * d.unit.Memory, Cores: containers * 4}
	if sharesCores {
		s.Cores = containers
	}
	if sharesCores && d.hasShapes {
		s.Cores = int64(d.between(60, 160))
	}
	if d.hasGPUs {
		s.GPUs = int64(d.between(16, 48))
	}
	d.Nodes = append(d.Nodes, nodeGroup{Count: count, Size: s, Label: label})
}

func (d *dice) declareGPUs() {
	d.hasGPUs = true
	d.Settings["yarn.resource-types"] = "yarn.io/gpu"
}

// addJobs has aim give each job its queue, and whatever else is particular to the scheduler.
func (d *dice) addJobs(at, count int, aim func(*job)) {
	containers := int(d.clusterIn("")[0]) / int(d.unit.Memory)
	// The Capacity Scheduler counts a master even for a job that has none.
	withMasters := d.Scheduler == capacity || d.chance(70)
	for range count {
		j := job{
			Name: fmt.Sprint("j", len(d.Jobs)+1), User: pick(d, users...), At: at, Size: d.unit,
			Count: pick(d, containers, containers, d.between(1, containers/2)),
		}
		j.Groups = groupsOf[j.User]
		if withMasters {
			j.Master = new(d.unit)
		}
		if d.hasShapes {
			j.Size = size{Memory: pick[int64](d, 1024, 2048, 3072), Cores: pick[int64](d, 1, 1, 2, 3)}
		}
		if d.hasGPUs {
			j.Size.GPUs = pick[int64](d, 0, 1)
		}
		aim(&j)
		d.Jobs = append(d.Jobs, j)
	}
}

// addLoad adds the jobs that fill the cluster and, if the policy preempts, those that come later.
func (d *dice) addLoad(end int, aim func(*job)) {
	if !d.preempts {
		d.addJobs(firstArrival, d.between(3, 12), aim)
		return
	}
	d.addJobs(firstArrival, d.between(1, 4), aim)
	d.addJobs(lateArrival, d.between(1, 3), aim)
	d.Looks = append(d.Looks, end)
}

// tree is a random tree of queues.
type tree struct {
	path     string
	children []*tree
}

func (d *dice) growTree(path string) *tree {
	q := &tree{path: path}
	depth := strings.Count(path, ".")
	if depth > 0 && (depth == 3 || !d.chance(45/depth)) {
		return q
	}
	names := [][]string{{"a", "b", "c", "default"}, {"x", "y", "z", "u1"}, {"p", "q", "r", "x"}}[depth]
	for _, i := range d.Perm(len(names))[:d.between(2, 4-min(depth, 1))] {
		q.children = append(q.children, d.growTree(path+"."+names[i]))
	}
	return q
}

func (q *tree) name() string { return q.path[strings.LastIndexByte(q.path, '.')+1:] }

func (q *tree) isLeaf() bool { return len(q.children) == 0 }

func (q *tree) leaves() (paths []string) {
	if q.isLeaf() {
		return []string{q.path}
	}
	for _, child := range q.children {
		paths = slices.Concat(paths, child.leaves())
	}
	return paths
}

// acl returns an ACL in Hadoop's spelling.
func (d *dice) acl() string {
	return pick(d, "*", " ", "u1", "u1,u2,u3", " g1", "u3 g1,b", "b,u.4 g2", " a,c")
}
