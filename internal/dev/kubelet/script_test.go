package kubelet

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestScriptOfAVirtualPod(t *testing.T) {
	for name, test := range map[string]struct {
		restart  v1.RestartPolicy
		command  string
		runFor   string
		deadline *int64
		want     time.Duration // 0 for ever
	}{
		"default":             {want: defaultRunTime},
		"sleep":               {command: "echo hello; sleep 90", want: 90 * time.Second},
		"sleep with a unit":   {command: "sleep 2m", want: 2 * time.Minute},
		"sleep for ever":      {command: "sleep infinity"},
		"sleep for a day":     {command: "sleep 1d", want: 24 * time.Hour},
		"sleep for ages":      {command: "sleep 99999999999"},
		"annotation":          {command: "sleep 90", runFor: "1h", want: time.Hour},
		"server":              {restart: v1.RestartPolicyAlways, command: "sleep 5"},
		"annotated server":    {restart: v1.RestartPolicyAlways, runFor: "5", want: 5 * time.Second},
		"cut short":           {runFor: "1h", deadline: new(int64(7)), want: 7 * time.Second},
		"within its deadline": {runFor: "3s", deadline: new(int64(7)), want: 3 * time.Second},
	} {
		s, err := readScript(&v1.Pod{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{RunForAnnotation: test.runFor}},
			Spec: v1.PodSpec{
				RestartPolicy: test.restart, ActiveDeadlineSeconds: test.deadline,
				Containers: []v1.Container{{Command: []string{"sh", "-c"}, Args: []string{test.command}}},
			},
		})
		if err != nil || s.ends != (test.want > 0) || s.ends && s.runsFor != test.want {
			t.Errorf("%s: got %+v, %v", name, s, err)
		}
	}
}
