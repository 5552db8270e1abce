package policy

import (
	"strings"
	"testing"
)

func TestPlacement(t *testing.T) {
	locked, stopped := NewLeaf("locked"), NewLeaf("stopped")
	locked.Submit = ACL{Groups: []string{"staff"}}
	stopped.Stopped = true
	batch, teams := NewLeaf("Batch"), NewParent("teams", NewLeaf("red"), NewLeaf("twice"), stopped)
	batch.Submit, teams.Submit = Everyone(), Everyone()
	teams.CreateDepth = 2
	root := NewParent(RootName, batch, teams, locked, NewLeaf("twice"))
	root.Template.Submit = Everyone()
	fallback := Rule{Queue: "batch"}
	for _, test := range []struct {
		rules     []Rule
		requested string
		want      string
	}{
		{nil, "root.teams.red", "root.teams.red"},
		{nil, "BATCH", "root.Batch"},
		{nil, "bacth", `error: queue "root.bacth" is not in the policy`},
		{nil, "teams", `error: queue "root.teams" is a parent`},
		{nil, "", `error: no placement rule has a queue for user "a.b" in namespace "ns"`},
		{nil, "locked", `error: user "a.b" may not submit to queue root.locked`},
		{nil, "teams.stopped", "error: queue root.teams.stopped is stopped"},
		{PerNamespace().Placement, "batch", "root.ns"},
		{[]Rule{{Queue: "teams.{requested}"}}, "root.batch", "root.Batch"},
		{[]Rule{{Queue: "teams.{primaryGroup}.{user}", Create: true}}, "", "root.teams.first.a_dot_b"},
		{[]Rule{{Queue: "teams.{secondaryGroup}"}}, "", "root.teams.red"},
		{[]Rule{{Queue: "{secondaryGroup}", Names: ShortNames}}, "", "root.teams.red"},
		{[]Rule{{Queue: "{secondaryGroup}"}, fallback}, "", "root.Batch"},
		{[]Rule{{Queue: "{job}", Create: true, Parent: &Rule{Queue: ParentQueueVariable}}}, "", "root.teams.etl"},
		{[]Rule{{Queue: "{job}", Create: true, Parent: &Rule{Queue: "teams.new"}}, fallback}, "", "root.Batch"},
		{
			[]Rule{{Queue: "{job}", Create: true, Parent: &Rule{Queue: "batch"}, Final: Invalid}, fallback},
			"",
			"error: a parent rule yields root.Batch",
		},
		{[]Rule{{Queue: RequestedVariable, Create: true}}, "batch.below", `error: queue "root.batch.below" is not`},
		{[]Rule{{Queue: RequestedVariable, Create: true}}, "two.levels", `error: queue "root.two.levels" is not`},
		{
			[]Rule{{Queue: RequestedVariable, Create: true}},
			"teams.leaf.below",
			`error: queue "root.teams.leaf.below" is not in the policy, and root.teams.leaf is a leaf`,
		},
		{[]Rule{{Queue: RequestedVariable, Create: true, Names: FlatNames}}, "two.levels", "root.two_dot_levels"},
		{[]Rule{{Queue: RequestedVariable, Create: true, Names: FlatNames}}, "a b",
			`error: "a b" is not a valid queue name`},
		{[]Rule{{Queue: RequestedVariable, Create: true}}, RecoveryName, "error: no job may ask"},
		{nil, "teams.{secondaryGroup}", `error: "{secondarygroup}" is not a valid queue name`},
		{[]Rule{{Queue: RequestedVariable, Names: ShortNames}}, "red", "root.teams.red"},
		{
			[]Rule{{Queue: RequestedVariable, Names: ShortNames}},
			"twice",
			`error: both root.teams.twice and root.twice are called "twice"`,
		},
		{[]Rule{{Queue: RequestedVariable}, fallback}, "locked", "root.Batch"},
		{[]Rule{{Queue: RequestedVariable, Final: Closed}, fallback}, "locked", "error: user"},
		{[]Rule{{Queue: RequestedVariable, Final: Closed}, fallback}, "absent", "root.Batch"},
		{[]Rule{{Queue: "teams.red", When: Filter{Users: []string{"/^a/"}}}, fallback}, "", "root.teams.red"},
		{[]Rule{{Queue: "teams.red", Unless: Filter{Groups: []string{"red"}}}, fallback}, "", "root.Batch"},
		{
			[]Rule{{Reject: true, When: Filter{Jobs: []string{"etl"}}}, fallback},
			"",
			"error: a placement rule rejects it",
		},
	} {
		p := New(root)
		root.Submit = ACL{}
		if test.rules != nil {
			p.Placement = test.rules
		}
		origin := Origin{
			Requested: test.requested, Job: "etl", User: "a.b", Groups: []string{"first", "second", "red"},
			Namespace: "ns", Quota: &NamespaceQuota{ParentQueue: "root.teams"},
		}
		created := map[string]*Queue{"root.teams.leaf": NewLeaf("")}
		got, refusal := NewPlacer(p).Place(origin, func(path string) *Queue { return created[path] })
		if refusal != nil {
			got = "error: " + refusal.Message
		}
		if got != test.want && (refusal == nil || !strings.HasPrefix(got, test.want)) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
