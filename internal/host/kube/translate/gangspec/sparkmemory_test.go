package gangspec

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestAnExecutorsOverheadFollowsEitherFactorInSparkConf(t *testing.T) {
	for _, key := range []string{"spark.executor.memoryOverheadFactor", "spark.kubernetes.memoryOverheadFactor"} {
		conf := map[string]any{"spark.executor.memory": "4g", key: "0.5"}
		spec := readSparkSpec(&unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"sparkConf": conf}}})
		if got := spec.executorMiB(); got != 6144 {
			t.Errorf("with %s, an executor has %d MiB", key, got)
		}
	}
}
