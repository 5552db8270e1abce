package cli

import (
	"slices"
	"testing"
)

func TestPoliciesGetNamesThatDiffer(t *testing.T) {
	for _, c := range [][4]string{
		{"a/old.yaml", "a/new.yaml", "old.yaml", "new.yaml"},
		{"x/old/q.yaml", "/x/new/q.yaml", "old/q.yaml", "new/q.yaml"},
		{"old/conf/q.xml", "new/conf/q.xml", "old/conf/q.xml", "new/conf/q.xml"},
		{"q.yaml", "new/q.yaml", "cli/q.yaml", "new/q.yaml"},
		{"/q.yaml", "/new/q.yaml", "q.yaml", "new/q.yaml"},
		{"q.xml", "./q.xml", "q.xml (the scenario's)", "q.xml (compared)"},
		{"", "new/q.yaml", "the scenario's policy", "q.yaml"},
	} {
		if got := namesOfPolicies(c[0], c[1]); !slices.Equal(got, c[2:]) {
			t.Errorf("%s and %s are called %q", c[0], c[1], got)
		}
	}
}
