package capacity_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

const (
	example    = "../../../../examples/capacity-scheduler.xml"
	collection = "../../../../../shared/configs/yarn/"
)

func readFile(t *testing.T, path string) (*policy.Policy, *diag.Report) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil && strings.HasPrefix(path, collection) {
		t.Skip("the collection of real configurations is not beside this checkout")
	} else if err != nil {
		t.Fatal(err)
	}
	p, report := policytest.ReadText(t, string(data))
	if p == nil {
		t.Fatal(report.Err())
	}
	return p, report
}

func TestTheExample(t *testing.T) {
	p, report := readFile(t, example)
	policytest.Want(t, policytest.Warnings(report))
	checkPlaces(t, p, map[string]string{
		"airflow": "root.production.etl", "ann analysts": "root.people.ann", "bo": "root.default",
		"bo >reports": "root.production.reports",
	})
}

func TestRealFiles(t *testing.T) {
	for name, c := range map[string]struct {
		path, guarantee string
		warnings        []string
	}{
		"hadoop-default": {"root.default", "memory=100%", nil},
		"job-launcher":   {"root.joblauncher", "memory=5%", nil},
		"absolute-gpu": {"root.dev", "cpu=20 memory=100Gi", []string{
			": no cap of its own", ": gpu=example.com/device (and 3 more like it", ": set again",
		}},
		"hdp22-labels": {"root.default", "memory=100%", []string{": begins with root"}},
		"nested-acls": {"root.Applications.Quality", "memory=50%", []string{
			": yarn-site.xml may give (and 7 more like it", ": only a leaf orders jobs",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			p, report := readFile(t, collection+"capacity-"+name+".xml")
			policytest.Want(t, policytest.Warnings(report), c.warnings...)
			if got := policytest.Find(t, p, c.path).Guarantee.String(); got != c.guarantee {
				t.Errorf("%s is guaranteed %s, want %s", c.path, got, c.guarantee)
			}
		})
	}
}

func TestAResourceTakesTheNameThatItIsGiven(t *testing.T) {
	text := xml(dominant + "root.queues=a; root.a.capacity=[memory=1Gi,gpu=2]")
	report := &diag.Report{Files: diag.Memory(map[string]string{"policy": text})}
	source := policyfile.Source{Path: "policy", ResourceNames: map[string]string{"gpu": "nvidia.com/gpu"}}
	p := policyfile.Read(source, report)
	policytest.Want(t, policytest.Problems(report))
	if got := policytest.Find(t, p, "root.a").Guarantee.String(); got != "memory=1Gi nvidia.com/gpu=2" {
		t.Errorf("got %s", got)
	}
}

func TestAConversionNamesOnlyWhatDiffers(t *testing.T) {
	text := policytest.Convert(t, read(t, dominant+twoLevels+"user-limit-factor=2; root.p.b.ordering-policy=fair"))
	const want = `
queues:
  p:
    guarantee: 100%
    queues:
      a:
        guarantee: 50%
      b:
        guarantee: 50%
        order: [fair, fifo]
`
	if !strings.HasSuffix(text, want) {
		t.Errorf("got\n%s", text)
	}
}

// A search of all keys for each queue would take minutes here, and the reading takes seconds.
func TestFiftyThousandQueues(t *testing.T) {
	const count = 50_000
	var pairs, names strings.Builder
	for i := range count {
		fmt.Fprintf(&names, "q%d,", i)
		fmt.Fprintf(&pairs, "root.q%d.capacity=1w; root.q%[1]d.user-settings.u%[1]d.weight=2; "+
			"root.q%[1]d.reservable=false\n", i)
	}
	report := &diag.Report{
		Files: diag.Memory(map[string]string{"policy": xml(pairs.String() + "root.queues=" + names.String())}),
	}
	start := time.Now()
	p := policyfile.Read(policyfile.Source{Path: "policy"}, report)
	if took := time.Since(start); p == nil || len(p.Root.Children) != count || took > time.Minute {
		t.Errorf("after %v: %v", took, report.Err())
	}
}

// FuzzRead works on keys and values, so that its time goes to the translator and not to XML. Whatever is read must
// survive conversion, and place a job or refuse it.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		twoLevels +
			"maximum-applications=50; root.p.a.maximum-capacity=70; root.p.a.minimum-user-limit-percent=25; " +
			"user.ann.max-parallel-apps=1",
		twoLevels +
			"yarn.acl.enable=true; root.acl_administer_queue=ann ops; root.p.state=STOPPED; " +
			"root.user-settings.bo.weight=1.5",
		twoLevels +
			"root.ordering-policy=priority-utilization; root.p.priority=1; root.p.a.ordering-policy=fair; " +
			"root.p.maximum-allocation=vcores=2",
		dominant + freeMode +
			"root.queues=a,b; root.a.capacity=[memory=4Gi,vcores=50%,yarn.io/gpu=1w]; root.b.capacity=60; " +
			"root.b.maximum-capacity=[memory=9]",
		oneLeaf + monitor + preemption + "natural_termination_factor=0.5",
		labelled +
			"root.p.default-node-label-expression=gpu; allot.node-labels.gpu.selector=a=b; " +
			"root.p.default-application-lifetime=5",
		mapped +
			"queue-mappings=u:%user:users.%user,g:ops:%secondary_group; " +
			"root.*.auto-queue-creation-v2.template.capacity=2w",
		mapped +
			jsonRules("group ops setDefaultQueue value=red",
				"user ann user parentQueue=labs fallbackResult=placeDefault", "user * specified"),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pairs string) {
		if p, _ := tryRead(t, pairs); p != nil {
			path, refusal := policy.NewPlacer(p).Place(origin("ann staff,ops #etl"), nil)
			if (path == "") == (refusal == nil) {
				t.Errorf("got the queue %q and the refusal %v", path, refusal)
			}
		}
	})
}
