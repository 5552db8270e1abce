package native_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

const teams = `queues:
  analytics: {guarantee: {cpu: 8}, queues: {etl: {}, Adhoc: {}}}
  research: {guarantee: {cpu: 8}}
  a_dot_b: {}
  shared: {submit: {namespaces: [ml]}, queues: {x: {}}}
  locked: {submit: {users: [ann]}}
  sealed: {submit: nobody}
  teams: {queues: {}}
  default: {}
`

// place returns the queue of a job of bob's, or the refusal.
// The job is written as "NAMESPACE QUEUE JOB", with "-" for none.
func place(t *testing.T, text, job string) string {
	t.Helper()
	p := policytest.MustRead(t, map[string]string{"policy": text})
	words := append(strings.Fields(job), "-", "job")
	origin := policy.Origin{
		Namespace: words[0], Requested: words[1], Job: words[2], User: "bob", Groups: []string{"red"},
	}
	if origin.Requested == "-" {
		origin.Requested = ""
	}
	if origin.Namespace == "-" {
		origin.Namespace, origin.NamespaceImplied = "default", true
	}
	path, refusal := policy.NewPlacer(p).Place(origin, nil)
	if refusal != nil {
		return refusal.Message
	}
	return path
}

func TestWhoMaySubmit(t *testing.T) {
	const (
		refused = "may not submit"
		asked   = "placement: [{queue: '{requested}', final: true}, "
	)
	for settings, jobs := range map[string]map[string]string{
		"": {
			"research research": "root.research", "research ROOT.Research": "root.research", "ml research": refused,
			"analytics analytics.etl": "root.analytics.etl", "adhoc analytics.adhoc": "root.analytics.Adhoc",
			"etl analytics.adhoc": refused, "root research": refused, "a.b a_dot_b": "root.a_dot_b",
			"ml -": "root.default", "ml default": "root.default", "research default": refused,
			"ml shared.x": "root.shared.x", "shared shared.x": refused, "x shared.x": refused,
			"locked locked": refused, "sealed sealed": refused, "sealed -": "root.default",
			"- research": "root.research", "- locked": refused, "- shared.x": refused,
		},
		"submit: everyone":            {"ml research": "root.research", "ml sealed": "root.sealed"},
		"submit: {namespaces: ['*']}": {"ml research": "root.research"},
		"submit: nobody": {
			"research research": refused, "research -": refused, "ml shared.x": "root.shared.x",
		},
		"submit: {groups: [red]}": {"ml research": "root.research"},

		asked + "{queue: research, when: {namespaces: [ml]}}]": {
			"ml -": "root.research", "ml research": "root.research", "web research": refused,
		},
		asked + "{reject: true, when: {namespaces: [ml]}}, {queue: research}]": {
			"web research": "root.research", "ml research": refused,
		},
		asked + "{queue: locked}]":                  {"ml -": refused},
		asked + "{queue: '{job}'}]":                 {"ml - research": refused, "ml research research": refused},
		asked + "{queue: '{namespace}.research'}]":  {"root -": refused},
		asked + "{queue: '{job}.x', create: true}]": {"ml - analytics": refused},

		"placement: [{queue: '{requested}', create: true, final: true}, {queue: '{user}', create: true}]": {
			"ml ml": "root.ml", "ml web": refused, "ml bob": "root.bob", "ml ann": refused,
			"ml teams.ml":             "root.teams.ml",
			"analytics analytics.new": "root.analytics.new", "ml analytics.ml": refused,
		},
		"placement: [{queue: '{requested}', names: short}]": {
			"etl etl": "root.analytics.etl", "ml etl": refused,
		},
		"placement: [{queue: etl, parent: {queue: '{requested}'}}]": {
			"analytics analytics": "root.analytics.etl", "ml analytics": refused,
		},
		"placement: [{queue: 'analytics.{requested}'}]": {"ml etl": refused},
		"placement: [{queue: '{requested}', create: true, parent: {queue: 'teams.{user}', create: true}}]": {
			"ml mine": "root.teams.bob.mine", "ml root.research": refused,
		},
		"placement: [{queue: '{job}.research', parent: {queue: 'teams.{user}', create: true}}]": {"ml - root": refused},
		"placement: [{queue: 'teams.{job}', create: true}]": {
			"ml - train": "root.teams.train",
		},
		"placement: [{queue: '{job}', create: true}]": {
			"ml - train": "root.train", "ml - research": refused,
		},
		"placement: [{queue: '{user}', create: true, when: {users: [ann]}}, {queue: '{job}', create: true}]": {
			"ml - ann": refused,
		},
	} {
		for job, want := range jobs {
			got := place(t, "version: 1\ncreateDepth: 2\n"+teams+settings, job)
			if got != want && (want != refused || !strings.Contains(got, refused)) {
				t.Errorf("under %q, %q gets %s, not %s", settings, job, got, want)
			}
		}
	}
}

func TestAdviceAdmitsTheJobAndKeepsThoseWhoWereAdmitted(t *testing.T) {
	const creates = "createDepth: 2\nplacement: [{queue: '{requested}', create: true, final: true}]\n"
	for _, test := range []struct {
		// The advice goes where the policy has a "@".
		policy, job, where, line string
		others                   []string
	}{
		{
			"queues: {a: {queues: {B: {@}}}}", "ml a.b", "queue root.a.B",
			"submit: {namespaces: [a, b, ml]}", []string{"a a.b", "b a.b"},
		},
		{"queues: {a_b: {@}}", "007 a_b", "queue root.a_b", `submit: {namespaces: ["007"]}`, nil},
		{"submit: {users: [ann]}\nqueues: {a: {@}}", "null a", "queue root.a", `submit: {namespaces: ["null"]}`, nil},
		{"queues: {a: {submit: {users: [ann], @}}}", "ml a", `the "submit" of queue root.a`, "namespaces: [ml]", nil},
		{"submit: nobody\nqueues: {a: {@}}", "- a", "queue root.a", "submit: {users: [bob]}", nil},
		{
			creates + "queues: {@}", "ml x.y", `the "queues" of the top level`,
			"x: {queues: {y: {submit: {namespaces: [ml, x, y]}}}}", []string{"x x.y"},
		},
	} {
		before := place(t, "version: 1\n"+strings.Replace(test.policy, "@", "", 1), test.job)
		advice := "; to admit it, add this to " + test.where + " in the policy: " + test.line
		if !strings.HasSuffix(before, advice) || strings.Contains(before, "ann") {
			t.Errorf("%s: %q is told: %s", test.policy, test.job, before)
		}
		for _, job := range append(test.others, test.job) {
			after := place(t, "version: 1\n"+strings.Replace(test.policy, "@", test.line, 1), job)
			if !policy.IsFullPath(after) {
				t.Errorf("%s: with the advice, %q is told: %s", test.policy, job, after)
			}
		}
	}
}

func TestAdviceFitsThePolicy(t *testing.T) {
	const asked = "version: 1\nqueues: {a: {}}\nplacement: [{queue: '{requested}'}, "
	for want, text := range map[string]string{
		"also whom the placement rules send": asked + "{queue: a, when: {users: [ann]}}]",
		`rejects it; to admit .*\[a, ml\]}$`: asked + "{reject: true}]",
		"takes no new jobs$":                 "version: 1\nqueues: {a: {stopped: true}}",
		"to the submitacl of queue root.a$":  "partitions: [{name: default, queues: [{name: a, submitacl: ann}]}]",
	} {
		if got := place(t, text, "ml a"); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestConversionKeepsAnImportedPolicyAsOpenAsAtHome(t *testing.T) {
	const root = "partitions: [{name: default, queues: [{name: root, "
	for text, want := range map[string]string{
		root + "submitacl: '*', queues: [{name: a}]}]}]": "root.a",
		root + "queues: [{name: a}, {name: ml}]}]}]":     `user "bob" may not submit`,
		`<allocations><queue name="a"/></allocations>`:   "root.a",
		`<configuration>
			<property><name>yarn.scheduler.capacity.root.queues</name><value>a</value></property>
			<property><name>yarn.scheduler.capacity.root.a.capacity</name><value>100</value></property>
		</configuration>`: "root.a",
	} {
		p, _ := policytest.ReadText(t, text)
		for _, form := range []string{text, policytest.Convert(t, p)} {
			for _, job := range []string{"a a", "ml a"} {
				if got := place(t, form, job); !strings.HasPrefix(got, want) {
					t.Errorf("%q gets %s under:\n%s", job, got, form)
				}
			}
		}
	}
}
