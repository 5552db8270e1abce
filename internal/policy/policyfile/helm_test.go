package policyfile_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

func TestHelmValuesAsOperatorsKeepThem(t *testing.T) {
	paths, _ := filepath.Glob("testdata/helm-*.yaml")
	if len(paths) != 5 {
		t.Fatalf("found %v", paths)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		p, report := policytest.ReadText(t, string(text))
		if err != nil || p == nil {
			t.Errorf("%s: %v, %v", path, err, report.Err())
			continue
		}
		got, want := fmt.Sprint("creates=", p.Placement[0].Create), "creates=false etl cpu=8"
		for _, q := range p.Root.Children {
			got += fmt.Sprint(" ", q.Name, " ", q.Maximum)
		}
		if strings.Contains(path, "empty-defaults") {
			want = "creates=true"
		}
		if got != want {
			t.Errorf("%s: got %s", path, got)
		}
	}
}

// block returns a key with text as its literal value.
func block(key, text string) string { return key + ": |\n" + indent(text) }

func indent(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  ") + "\n"
}

func defaults(queues string) string {
	return "yunikornDefaults:\n" + indent(block("queues.yaml", queues))
}

func TestQueuesAreReadOrTheirLossIsReported(t *testing.T) {
	a, b := yuniKorn("a"), yuniKorn("b")
	const settings, lost = "yunikornDefaults: {log.level: INFO}\n", ": the queues here would be lost"
	for _, test := range [][2]string{
		{"kind: Application\nspec:\n" + indent(block("values", defaults(a))), "[a] []"},
		{"kind: HelmChart\nspec:\n" + indent(block("valuesContent", block("configuration", a))), "[a] []"},
		{configMap("values", "values.yaml", defaults(a)), "[a] []"},
		{"releases:\n- values:\n  -\n" + indent(indent(defaults(a))), "[a] []"},
		{"kind: HelmRepository\n---\nkind: HelmRelease\nspec:\n" + indent(defaults(a)), "[a] []"},
		{"version: 2\nother: {configuration: x, a: 1, a: 2}\nyunikorn:\n" + indent(defaults(a)), "[a] []"},
		{block("configuration", a) + "yunikornDefaults: {queues.yaml: ''}", "[a] []"},
		{"version: 1\nqueues: {yunikornDefaults: {}, configuration: {}}", "[yunikornDefaults configuration] []"},
		{"kind: ConfigMap\nbinaryData: {queues.yaml: " + base64.StdEncoding.EncodeToString([]byte(a)) + "}", "[a] []"},
		{"yunikornDefaults:", `[] [policy:1: there is no key "queues.yaml"`},

		{
			defaults(a) + block("configuration", b),
			`[a] [policy:4: the queues here have no effect: the policy is "queues.yaml", on line 2]`,
		},
		{defaults(b) + "---\n" + defaults(a), "[a] [policy:2: the queues here have no effect"},
		{defaults(a) + b, "[a] [policy:4: the queues here have no effect"},
		{
			configMap("m", "capacity-scheduler.xml", capacityXML) + indent(block("fair-scheduler.xml", fairXML)),
			"[a] [policy:6: the queues here have no effect",
		},

		{settings + a, "policy:2" + lost},
		{settings + "---\n" + a, "policy:3" + lost},
		{settings + block("queues.yaml", a), "policy:2" + lost},
		{settings + block("confguration", a), "policy:2" + lost},
		{"yunikornDefaults:\n" + indent(a), "policy:2" + lost},
		{configMap("m", "queues", a), "policy:4" + lost},
		{configMap("m", "allocations", fairXML), "policy:4" + lost},
		{fmt.Sprintf("yunikornDefaults: {queues: {yaml: %q}}", a), "policy:1" + lost},
		{settings + "configuration:\n" + indent(a), `policy:2: "configuration" must be the policy as text`},
		{settings + "configuration: queues.yaml", "policy:2: this must be keys and values"},
		{settings + "valuesFrom: [{name: queues}]", `policy:2: there is no policy here, and "valuesFrom" names`},
	} {
		text, want := test[0], test[1]
		p, report := policytest.ReadText(t, text)
		got := outcome(t, text)
		if p != nil {
			got = fmt.Sprint(got, " ", report.Warnings())
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s\ngot %s", text, got)
		}
	}
}

func TestErrorsInAnEmbeddedPolicyHaveTheOuterFilesLine(t *testing.T) {
	const broken = "version: 1\nholds: 1\nholds: 2"
	for _, test := range [][2]string{
		{"a: b\n" + defaults(broken), `policy:6: "holds" is already set on line 5`},
		{
			"kind: Application\nspec:\n" + indent(block("values", defaults(broken))),
			`policy:8: "holds" is already set on line 7`,
		},
		{
			fmt.Sprintf("a: b\nyunikornDefaults: {queues.yaml: %q}", broken),
			`policy:2: "holds" is already set on line 2 (on line 3 of queues.yaml)`,
		},
		{compressed(t, broken), `policy:2: "holds" is already set on line 2 (on line 3 of queues.yaml)`},
		{"a: b\n" + defaults("version: 1\na: b: c"), "policy:5: invalid YAML"},
		{
			strings.Repeat("\n", 5000) +
				configMap("m", "fair-scheduler.xml", "<?xml version=\"1.0\"?>\n<allocations>\n<queue/></allocations>"),
			"policy:5007: <queue> needs a name",
		},
	} {
		text, want := test[0], test[1]
		if got := outcome(t, text); !strings.HasPrefix(got, want) {
			t.Errorf("%s\ngot %s", strings.TrimSpace(text), got)
		}
	}
}

func TestALiveConfigMapLosesNoQueuesInSilence(t *testing.T) {
	for want, m := range map[string]policyfile.ConfigMap{
		"m: there is no policy here": {"configuration": []byte(yuniKorn("a"))},
		"[m/old.yaml: the queues here have no effect": {
			"queues.yaml": []byte(yuniKorn("a")), "old.yaml": []byte(yuniKorn("b")),
		},
	} {
		var report diag.Report
		policyfile.ReadConfigMap("m", m, policyfile.Source{}, &report)
		if got := fmt.Sprint(report.Err(), report.Warnings()); !strings.Contains(got, want) {
			t.Errorf("want %s, got %s", want, got)
		}
	}
}
