package fair_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

const example = "../../../../examples/fair-scheduler.xml"

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// readPublic reads one of the files from public repositories, which are not ours to ship.
func readPublic(t *testing.T, name string, settings ...string) (*policy.Policy, *diag.Report) {
	t.Helper()
	path := "../../../../../shared/configs/yarn/" + name
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the public sample %s is not beside this repository", name)
	}
	contents := files("", settings...)
	contents["policy"] = readFile(t, path)
	return policytest.Read(t, contents)
}

func TestExample(t *testing.T) {
	p, report := policytest.ReadText(t, readFile(t, example))
	policytest.Want(t, policytest.Problems(report))
	placements{
		"ann:analytics.etl": "root.analytics.etl",
		"ann":               "root.users.ann",
		"ann:other":         "root.users.ann",
		"":                  "root.default",
	}.check(t, p)
}

func TestPublicSimulatorSample(t *testing.T) {
	p, report := readPublic(t, "fair-hadoop-sls-sample.xml")
	policytest.Want(t, policytest.Problems(report), "policy:29: <maxRunningJobs>", "policy:36: "+preemptionIsOff)
	expect(t, "jenkins's jobs", jobCap(p.Root.LimitOnUser("jenkins").MaxJobs), "1000")
	expect(t, "a weight", policytest.Find(t, p, "sls_queue_3").Weight, "0.5")
}

func TestPublicConversionSample(t *testing.T) {
	p, report := readPublic(t, "fair-hadoop-conversion.xml", "yarn.acl.enable=true")
	policytest.Want(t, policytest.Problems(report),
		"policy:21: root has no siblings", "policy:44: "+preemptionIsOff, "policy:65: no advance bookings",
		"policy:93: applies to root too",
		"policy:97: can place nothing", "policy:101: it is for the rule default")
	expect(t, "joe", caps(policytest.Find(t, p, "users.joe")), "{cpu=50% of cluster memory=50% of cluster} jobs=15")
	expect(t, "a created administrator", caps(policytest.Find(t, p, "admins").Template), "{cpu=1 memory=8Gi} jobs=15")
	placements{
		"bob": "root.users.bob", "bob:misc.a": "root.misc.a", "eve:users.john": "root.users.john", "eve": refused,
	}.check(t, p)
}

func TestPublicMisplacedElements(t *testing.T) {
	p, report := readPublic(t, "fair-misplaced-elements.xml", "yarn.acl.enable=true")
	policytest.Want(t, policytest.Problems(report), "policy:9: replaces it", "policy:13: "+preemptionIsOff,
		"policy:17: on lines 31, 45", "policy:18: on lines 32, 46", "policy:19: on lines 33, 47",
		"policy:50: belongs directly in <allocations>")
	// The built-in rules apply, so a job that names no queue goes to its user's, which root's ACL closes.
	placements{
		"heros:azkaban": "root.azkaban", "eve:azkaban": refused, "eve": refused, "eve:root.default": "root.default",
	}.check(t, p)
}

func TestPublicBadValues(t *testing.T) {
	_, report := readPublic(t, "fair-pools-bad-values.xml")
	policytest.Want(t, policytest.Errors(report),
		`policy:5: <minResources> cannot be "wwj"`, `policy:6: <maxResources> cannot be "987"`,
		"policy:84: <queueMaxAppsDefault>",
		"policy:85: <defaultMinSharePreemptionTimeout>", "policy:87: <userMaxAppsDefault>",
		"policy:88: <defaultFairSharePreemptionTimeout>",
		"policy:89: <defaultFairSharePreemptionThreshold>", "policy:90: <queueMaxAMShareDefault>")
}

func TestConversionSaysEachThingOnce(t *testing.T) {
	text := policytest.Convert(t,
		mustRead(t, tag("defaultQueueSchedulingPolicy", "drf")+queue("a", queue("b"), parent("c"))+queue("d")))
	for _, key := range []string{"shareOn:", "shareBy:", "order:", "drivers:", "createDepth:"} {
		expect(t, key, strings.Count(text, key), "1")
	}
}

// flat returns a policy with as many queues, root included, and as many users.
func flat(count int) map[string]string {
	var body strings.Builder
	for i := range count - 1 {
		body.WriteString(queue(fmt.Sprint("q", i), tag("weight", "2"), tag("maxResources", "4096 mb, 4 vcores"),
			tag("maxMaps", "1")))
		fmt.Fprintf(&body, "<user name=\"u%d\">%s</user>\n", i, tag("maxRunningApps", "1"))
	}
	return files(body.String())
}

func TestLargestTree(t *testing.T) {
	report := &diag.Report{Files: diag.Memory(flat(policy.MaxQueues))}
	p := policyfile.Read(policyfile.Source{Path: "policy"}, report)
	if p == nil {
		t.Fatal(report.Err())
	}
	expect(t, "queues", len(p.Root.Children), "99999")
	expect(t, "limits", len(p.Root.Limits), "99999")
	policytest.Want(t, policytest.Warnings(report), "policy:1: (and 99998 more like it")
}

func BenchmarkRead(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		contents := diag.Memory(flat(count))
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				policyfile.Read(policyfile.Source{Path: "policy"}, &diag.Report{Files: contents})
			}
		})
	}
}
