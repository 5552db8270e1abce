package kube

import (
	"errors"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestRefusedEvictionNamesItsVictimOnlyWithinANamespace(t *testing.T) {
	in := func(namespace string) *podRecord {
		return &podRecord{key: namespace + "/victim", pod: &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}}}
	}
	for namespace, want := range map[string]bool{"mine": true, "theirs": false} {
		got := refusedEviction(in("mine"), in(namespace), errors.New(`pods "victim" is forbidden`))
		if strings.Contains(got, "victim") != want {
			t.Errorf("a victim in %s gives %q", namespace, got)
		}
	}
}
