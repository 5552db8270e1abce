package oracle

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
)

// loadsPerFile is how many random loads run under each public file.
const loadsPerFile = 10

// The files are not ours to ship, so Hadoop's answers to them are not recorded either.
func TestPublicFilesDifferOnlyForKnownCauses(t *testing.T) {
	needHadoop(t)
	paths, _ := filepath.Glob("../../../../shared/configs/yarn/*.xml")
	if len(paths) == 0 {
		t.Skip("the public samples are not beside this repository")
	}
	var cases []*testCase
	for _, path := range paths {
		for seed := range loadsPerFile {
			cases = append(cases, publicCase(t, path, seed))
		}
	}
	for i, theirs := range askHadoop(t, cases) {
		found, c := judge(t, cases[i], theirs)
		t.Log(c.Name, found, theirs.Refusal)
		if len(c.differences) > 0 {
			t.Errorf("%s differs for no known cause. %s", c.Name, c.unexplained())
		}
	}
}

// publicCase sends jobs to the leaves of a file, and some that name no queue.
func publicCase(t *testing.T, path string, seed int) *testCase {
	text, err := os.ReadFile(path)
	check(t, err)
	name := strings.TrimSuffix(filepath.Base(path), ".xml")
	scheduler, _, _ := strings.Cut(name, "-")
	d := newDice(scheduler, seed)
	d.Name, d.Policy = fmt.Sprint(name, "-", seed), string(text)
	d.unit, d.hasShapes = size{Memory: 2048, Cores: 1}, false
	d.Nodes = []nodeGroup{{Count: 8, Size: size{Memory: 32 * d.unit.Memory, Cores: 32}}}
	d.Settings["yarn.scheduler.fair.preemption"] = fmt.Sprint(d.preempts)
	d.Settings["yarn.resourcemanager.scheduler.monitor.enable"] = fmt.Sprint(d.preempts && scheduler == capacity)
	queues := []string{""}
	if p := load(d.testCase).policy; p != nil {
		queues = append(queues, leavesOf(p.Root, "root")...)
	}
	d.addLoad(2400, func(j *job) { j.Queue = pick(d, queues...) })
	return d.testCase
}

func leavesOf(q *policy.Queue, path string) (paths []string) {
	if !q.Parent {
		return []string{path}
	}
	for _, child := range q.Children {
		paths = append(paths, leavesOf(child, path+"."+child.Name)...)
	}
	return paths
}
