package constraint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// afterEdits reads each version of a namespace's annotations in turn. " > " parts versions, and ";" annotations.
func afterEdits(versions string) (n constraint.Namespace) {
	for annotations := range strings.SplitSeq(versions, " > ") {
		prefixed := map[string]string{}
		for pair := range strings.SplitSeq(annotations, ";") {
			key, value, _ := strings.Cut(pair, "=")
			prefixed[keys.YuniKornPrefix+key] = value
		}
		n = constraint.ReadNamespace(prefixed, n.Limits)
	}
	return n
}

func TestQuotaOfANamespace(t *testing.T) {
	const quotaFault = "[the annotation yunikorn.apache.org/namespace.quota "
	for _, c := range []struct{ annotations, want string }{
		{"", "none []"},
		{`namespace.quota={"cpu":"0"};namespace.maxApps=0`, "none []"},
		{`namespace.generateAppId=true;namespace.enableYuniKorn=true`, "none []"},
		{
			`namespace.max.cpu=500m;namespace.max.memory=1Gi;parentqueue=root.a`,
			"root.a [] [cpu=500m memory=1Gi] false []",
		},
		{`namespace.max.memory=1Gi;namespace.quota={"cpu":8};namespace.maxApps=2`, " [] [cpu=8] true []"},
		{
			`namespace.guaranteed={"nvidia.com/gpu":"1"};namespace.quota=cpu: 8`,
			" [nvidia.com/gpu=1] [] false " + quotaFault + "has no effect",
		},
		{
			`namespace.quota={"cpu":8} > namespace.quota={"cpu":"x"}`,
			" [] [cpu=8] false " + quotaFault + "counts as cpu=8 until it is mended",
		},
		{`namespace.maxApps=2 > namespace.maxApps=two`, " [] [] true [the annotation"},
		{`namespace.guaranteed={"cpu":1} > namespace.guaranteed={"cpu":2`, " [cpu=1] [] false [the annotation"},
	} {
		n := afterEdits(c.annotations)
		got := fmt.Sprint("none ", n.Faults)
		if q := n.Quota; q != nil {
			got = fmt.Sprintf("%s [%s] [%s] %t %v", q.ParentQueue, q.Guarantee, q.Maximum, q.MaxJobs != nil, n.Faults)
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %s", c.annotations, got)
		}
	}
}

func TestAFaultyAnnotationLiftsNoMaximum(t *testing.T) {
	template := &policy.Queue{Maximum: policy.FixedSize(resource.Amounts{resource.PodsName: 9})}
	const quota, good = "namespace.quota=", `namespace.quota={"cpu":8,"memory":"1Gi"} > `
	for versions, want := range map[string]string{
		"namespace.max.cpu=2;namespace.max.memory=lots":               "cpu=2 pods=9",
		"namespace.max.cpu=many;namespace.max.memory=1Gi":             "memory=1Gi pods=9",
		"namespace.max.cpu=2;" + quota + `{"cpu":"x"}`:                "cpu=2 pods=9",
		"namespace.max.cpu=x;" + quota + `{"cpu":3}`:                  "cpu=3",
		quota + `{"cpu":8,"memory":"lots"}`:                           "cpu=8 pods=9",
		quota + `{"cpu":"x","nvidia.com/gpu":0}`:                      "nvidia.com/gpu=0 pods=9",
		good + quota + `{"cpu":4,"memory":"1GB"}`:                     "cpu=4 memory=1Gi pods=9",
		good + quota + `{"cpus":4,"memory":"2Gi"}`:                    "cpu=8 memory=2Gi pods=9",
		good + quota + "{ > " + quota + "null":                        "cpu=8 memory=1Gi pods=9",
		good + `namespace.qouta={"cpu":4}`:                            "cpu=8 memory=1Gi pods=9",
		good + quota + "{ > " + quota + `{"cpu":16}`:                  "cpu=16",
		good + quota + "{ > other=":                                   "pods=9",
		quota + `{"amd.com/gpu":1} > ` + quota + `{"amd.com/gpus":2}`: "amd.com/gpu=1 amd.com/gpus=2 pods=9",
	} {
		if got := afterEdits(versions).Quota.Apply(template).Maximum.String(); got != want {
			t.Errorf("%s: got %s", versions, got)
		}
	}
}

func FuzzNamespaceQuota(f *testing.F) {
	f.Add(`{"cpu": "1.5", "nvidia.com/gpu": 2}`, "1Gi")
	f.Fuzz(func(t *testing.T, quota, memory string) {
		q := afterEdits("namespace.quota=" + quota + ";namespace.max.memory=" + memory).Quota
		if q == nil {
			return
		}
		for name, amount := range q.Maximum {
			if amount < 0 || amount > resource.MaxTotal {
				t.Errorf("the maximum of %s is %d", name, amount)
			}
		}
	})
}
