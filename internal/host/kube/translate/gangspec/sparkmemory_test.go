package gangspec

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestAnExecutorsOverheadFollowsEitherFactorInSparkConf(t *testing.T) {
	for _, key := range []string{"spark.executor.memoryOverheadFactor", "spark.kubernetes.memoryOverheadFactor"} {
		conf := map[string]any{"spark.executor.memory": "4g", key: "0.5"}
		app := map[string]any{"spec": map[string]any{"sparkConf": conf}}
		spec := readSparkSpec(&unstructured.Unstructured{Object: app})
		if got := spec.executorMiB(); got != 6144 {
			t.Errorf("with %s, an executor has %d MiB", key, got)
		}
	}
}
