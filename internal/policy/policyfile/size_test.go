package policyfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestOversizedPoliciesGetOneShortMessage(t *testing.T) {
	const queuesKey = "yarn.scheduler.capacity.root.queues"
	configuration := func(parts ...string) string {
		return "<configuration>" + strings.Join(parts, "") + "</configuration>"
	}
	property := func(name, value string) string { return fmt.Sprintf("<property name=%q value=%q/>", name, value) }
	megabyte := strings.Repeat("x", 1<<20)
	for want, text := range map[string]string{
		"the queues have more than 5000000 amounts": "version: 1\nmaximum: {" + numbered("a.b/r%d: 1,", 3000) +
			"}\nqueues: {" + numbered("q%d: {},", 3000) + "}",
		"the regular expressions have more than": "version: 1\nplacement: [{queue: a, when: {users: [/" + megabyte +
			"/]}}]",
		"policy:1: this value is longer than 2 MiB": "version: " + strings.Repeat(megabyte, 3),
		"more than 1000000 elements and attributes": "<allocations" + strings.Repeat(` a=""`, 1_000_001),
		"policy:1: this value is longer than 4 MiB": configuration(property("v", megabyte),
			property(queuesKey, "${v}${v}${v}${v}${v}")),
		"policy:1: this list has more than 200000": configuration(property(queuesKey, strings.Repeat("q,", 300_000))),
		"policy:1: more than 1 MiB of DOCTYPE":     "<!DOCTYPE " + megabyte + "><allocations/>",
		"part.xml:1: more than 32 MiB of XML":      configuration(strings.Repeat(`<include href="part.xml"/>`, 20)),
	} {
		report := diag.Report{Files: diag.Memory(map[string]string{
			"policy": text,
			"part.xml": `<!DOCTYPE c [<!ENTITY e "` + megabyte[:4000] + `">]>` +
				configuration(strings.Repeat("&e;", 500)),
		})}
		p := policyfile.Read(policyfile.Source{Path: "policy"}, &report)
		if got := fmt.Sprint(report.Err()); p != nil || !strings.Contains(got, want) || len(got) > 200 {
			t.Errorf("want %s, got %.300s", want, got)
		}
	}
}
