package admission

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestBadPolicyIsRefusedUnlessItIsOldOrForAnotherImage(t *testing.T) {
	configMap := func(policy, image, release string) runtime.RawExtension {
		raw, err := json.Marshal(v1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{
				Annotations: map[string]string{imageAnnotation: image, helmAnnotation: release},
			},
			Data: map[string]string{"queues.yaml": policy},
		})
		if err != nil {
			t.Fatal(err)
		}
		return runtime.RawExtension{Raw: raw}
	}
	check := func(_ context.Context, changed *v1.ConfigMap) (Findings, error) {
		switch changed.Data["queues.yaml"] {
		case "bad":
			return Findings{Errors: []string{"queues.yaml:1: a\ntypo"}}, nil
		case "odd":
			return Findings{Warnings: []string{"queues.yaml:2: no effect"}}, nil
		}
		return Findings{}, errors.New("no answer")
	}
	good := configMap("good", "v1", "allot")
	for name, c := range map[string]struct {
		before, after runtime.RawExtension
		warning       string // or empty for a refusal
	}{
		"a new one":                       {runtime.RawExtension{}, configMap("bad", "v1", "allot"), ""},
		"an upgrade":                      {good, configMap("bad", "v1", "allot"), ""},
		"a replacement by kubectl":        {good, configMap("bad", "", ""), ""},
		"an upgrade after that":           {configMap("good", "", ""), configMap("bad", "v1", "allot"), ""},
		"a new image":                     {good, configMap("bad", "v2", "allot"), "may too: queues.yaml:1: a typo"},
		"a rollback to the first release": {good, configMap("bad", "", "allot"), "may too"},
		"the same policy":                 {configMap("bad", "", ""), configMap("bad", "", "allot"), "still invalid"},
		"a warning":                       {good, configMap("odd", "v1", "allot"), "queues.yaml:2: no effect"},
		"a check that fails":              {good, configMap("unknown", "v1", "allot"), "cannot check"},
	} {
		v, err := judgePolicy(t.Context(), &admissionv1.AdmissionRequest{OldObject: c.before, Object: c.after}, check)
		if (err != nil) != (c.warning == "") || !strings.Contains(strings.Join(v.warnings, "\n"), c.warning) {
			t.Errorf("%s gives %q and %v", name, v.warnings, err)
		}
	}
}
