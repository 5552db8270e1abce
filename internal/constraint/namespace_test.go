package constraint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/constraint"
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
