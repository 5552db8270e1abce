package fair_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

// FuzzRead wants a policy that survives conversion, or else an error. Most changes to XML only break its syntax, so
// each input is tried as the text of every value too.
func FuzzRead(f *testing.F) {
	f.Add(queue("a", tag("schedulingPolicy", "drf"), parent("b"))+
		rules(rule("nestedUserQueue", rule("specified"+noCreate)), rule("reject")), "preemption=true")
	f.Add(queue("root", tag("aclSubmitApps", "a b"), `<pool name="c"/>`)+tag("queueMaxAppsDefault", "2"),
		"yarn.acl.enable=true")
	f.Add("1024 mb, 2 vcores", "yarn.resource-types=yarn.io/gpu,example.com/fpga")
	f.Add("memory-mb=9223372036854775807, vcores=9223372036854775807", "yarn.scheduler.maximum-allocation-vcores=4")
	f.Add("12.5% cpu, 50% memory", "locality.threshold.node=0.3 locality.threshold.rack=2")
	f.Add("-0",
		"continuous-scheduling-enabled=true locality-delay-node-ms=1 locality-delay-rack-ms=9223372036854775807")
	f.Add("1e-7", "yarn.acl.enable=true")
	f.Fuzz(func(t *testing.T, text, settings string) {
		for _, body := range []string{
			text,
			queue("a", tag("minResources", text)) +
				parent("b", tag("maxChildResources", text), tag("maxContainerAllocation", text)),
			queue("a", tag("weight", text), tag("maxAMShare", text), tag("fairSharePreemptionThreshold", text)),
			queue("a", tag("maxRunningApps", text), tag("minSharePreemptionTimeout", text)),
			queue(text, tag("aclSubmitApps", text)) + rules(rule(`default queue="`+text+`"`)) +
				fmt.Sprintf(`<user name="%s">%s</user>`, text, tag("maxRunningApps", "1")),
		} {
			p, _ := policytest.Read(t, files(body, strings.Fields(settings)...))
			if p == nil {
				continue
			}
			origin := policy.Origin{User: "u", Groups: []string{"g", "a"}, Requested: text}
			path, refusal := policy.NewPlacer(p).Place(origin, nil)
			if refusal == nil && !policy.IsFullPath(path) {
				t.Errorf("a job is placed in %q", path)
			}
		}
	})
}
