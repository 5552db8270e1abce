package fair_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

// files returns an allocation file whose body starts on line 1, and settings with one "key=value" a line.
// A key that does not start with "yarn." is one of the Fair Scheduler's own.
func files(body string, settings ...string) map[string]string {
	var site strings.Builder
	for _, setting := range settings {
		key, value, given := strings.Cut(setting, "=")
		if !given {
			continue
		}
		if !strings.HasPrefix(key, "yarn.") {
			key = "yarn.scheduler.fair." + key
		}
		fmt.Fprintf(&site, "<property><name>%s</name><value>%s</value></property>\n", key, value)
	}
	return map[string]string{"policy": tag("allocations", body), "settings": tag("configuration", site.String())}
}

func tag(name, content string) string { return "<" + name + ">" + content + "</" + name + ">" }

func queue(name string, content ...string) string {
	return `<queue name="` + name + `">` + strings.Join(content, "") + "</queue>"
}

func parent(name string, content ...string) string {
	return `<queue name="` + name + `" type="parent">` + strings.Join(content, "") + "</queue>"
}

func rules(rules ...string) string { return tag("queuePlacementPolicy", strings.Join(rules, "\n")) }

// rule takes a name and any attributes, as in `user create="false"`.
func rule(head string, inner ...string) string {
	name, attributes, _ := strings.Cut(head, " ")
	return `<rule name="` + name + `" ` + attributes + ">" + strings.Join(inner, "") + "</rule>"
}

func mustRead(t *testing.T, body string, settings ...string) *policy.Policy {
	t.Helper()
	return policytest.MustRead(t, files(body, settings...))
}

func expect(t *testing.T, what string, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("%s: got %s, want %s", what, text, want)
	}
}

func jobCap(maxJobs *int) string {
	if maxJobs == nil {
		return "none"
	}
	return fmt.Sprint(*maxJobs)
}
