package constraint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/constraint"
	"github.com/allot-scheduler/allot/internal/resource"
)

func TestWishesOfANamespace(t *testing.T) {
	for annotations, want := range map[string]string{
		"": "none <nil>",
		`namespace.quota={"cpu":"0"};namespace.maxApps=0`:                        "none <nil>",
		`namespace.max.cpu=500m;namespace.max.memory=1Gi;parentqueue=root.a`:     "root.a [] [cpu=500m memory=1Gi] false <nil>",
		`namespace.max.memory=1Gi;namespace.quota={"cpu":8};namespace.maxApps=2`: " [] [cpu=8] true <nil>",
		`namespace.guaranteed={"nvidia.com/gpu":"1"};namespace.quota=cpu: 8`:     " [nvidia.com/gpu=1] [] false the annotation yunikorn.apache.org/namespace.quota has no effect",
	} {
		prefixed := map[string]string{}
		for pair := range strings.SplitSeq(annotations, ";") {
			key, value, _ := strings.Cut(pair, "=")
			prefixed[constraint.YuniKornPrefix+key] = value
		}
		w, err := constraint.Wishes(prefixed)
		got := fmt.Sprint("none ", err)
		if w != nil {
			got = fmt.Sprintf("%s [%s] [%s] %t %v", w.ParentQueue, w.Guarantee, w.Maximum, w.MaxJobs != nil, err)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s", annotations, got)
		}
	}
}

func FuzzWishes(f *testing.F) {
	f.Add(`{"cpu": "1.5", "nvidia.com/gpu": 2}`, "1Gi")
	f.Fuzz(func(t *testing.T, quota, memory string) {
		w, _ := constraint.Wishes(map[string]string{constraint.YuniKornPrefix + "namespace.quota": quota, constraint.YuniKornPrefix + "namespace.max.memory": memory})
		if w == nil {
			return
		}
		for name, amount := range w.Maximum {
			if amount < 0 || amount > resource.MaxTotal {
				t.Errorf("the maximum of %s is %d", name, amount)
			}
		}
	})
}
