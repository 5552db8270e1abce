package policy

import (
	"strings"
	"testing"
)

func TestPlacement(t *testing.T) {
	root := NewParent(RootName, NewLeaf("Batch"), NewParent("teams", NewLeaf("red")))
	creating := []Rule{{Queue: "teams.{requested}"}, {Queue: "teams.{namespace}", Create: true}}
	for _, test := range []struct {
		rules                []Rule
		requested, namespace string
		want                 string
	}{
		{nil, "root.teams.red", "x", "root.teams.red"},
		{nil, "BATCH", "x", "root.Batch"},
		{nil, "", "batch", "root.Batch"},
		{nil, "bacth", "batch", `error: queue "root.bacth" is not in the policy`},
		{nil, "teams", "x", `error: queue "root.teams" is a parent`},
		{nil, "", "x", `error: it names no queue that a placement rule takes, and the policy has none for namespace "x"`},
		{creating, "red", "x", "root.teams.red"},
		{creating, "root.batch", "x", "root.Batch"},
		{creating, "blue", "x", "root.teams.x"},
		{[]Rule{{Queue: RequestedVariable, Create: true}}, "batch.below", "x", `error: queue "root.batch.below" is not`},
		{[]Rule{{Queue: RequestedVariable, Create: true}}, "a b", "x", `error: "a b" is no queue name`},
		{PerNamespace().Placement, "batch", "x", "root.x"},
	} {
		p := New(root)
		if test.rules != nil {
			p.Placement = test.rules
		}
		got, err := NewPlacer(p).Place(Origin{test.requested, test.namespace})
		if err != nil {
			got = "error: " + err.Error()
		}
		if got != test.want && (err == nil || !strings.HasPrefix(got, test.want)) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
