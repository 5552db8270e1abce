package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
)

func TestVictimLearnsOnlyThePublicPartOfAPreemptorsQueue(t *testing.T) {
	inForce := &policy.Policy{
		Root: &policy.Queue{Children: []*policy.Queue{
			{Name: "Users", Children: []*policy.Queue{{Name: "secret-declared"}}},
			{Name: "teams", Children: []*policy.Queue{{Name: "ml"}}},
		}},
		Placement: []policy.Rule{{Queue: "{user}", Parent: &policy.Rule{Queue: "users"}}, {Queue: "{job}"}},
	}
	for queue, want := range map[string]string{
		"root.Users":                 "root.Users",
		"root.Users.secret.job":      "root.Users.*",
		"root.Users.secret-declared": "root.Users.*",
		"root.teams.ml":              "root.teams.ml",
		"root.secret":                "root.*",
		"root.Users.ann":             "root.Users.ann", // the victim's own
	} {
		whole := Plan{
			Queue: queue, Reason: "queue " + queue + " is owed",
			CancelReason: `it would exceed the maximum of user "secret"`,
			Preemptors:   []Party{{Pod: "theirs/secret", Queue: queue}},
			Victims:      []Party{{Pod: "theirs/secret-too"}, {Pod: "mine/victim", Queue: "root.Users.ann"}},
		}
		got := Only("mine").Plan(whole, inForce)
		if got.Queue != want || got.OtherPreemptors != 1 || got.OtherVictims != 1 ||
			strings.Contains(fmt.Sprint(got), "secret") {
			t.Errorf("%s gives %+v", queue, got)
		}
		if whole.Victims[0].Pod != "theirs/secret-too" {
			t.Errorf("the plan that all readers share is now %+v", whole)
		}
	}
}
