package policyfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

// configuration turns lines of key=value into XML with the same lines. A key that begins with root gets its prefix.
func configuration(lines ...string) string {
	var text strings.Builder
	for _, line := range lines {
		for pair := range strings.SplitSeq(line, "; ") {
			key, value, _ := strings.Cut(pair, "=")
			if strings.HasPrefix(key, "root") {
				key = "yarn.scheduler.capacity." + key
			}
			fmt.Fprintf(&text, "<property><name>%s</name><value>%s</value></property>", key, value)
		}
		text.WriteString("\n")
	}
	return "<configuration>" + text.String() + "</configuration>"
}

// onEachQueue returns a line for each of the queues a, b and c, whose name stands for Q.
func onEachQueue(line string) (lines []string) {
	for _, name := range []string{"a", "b", "c"} {
		lines = append(lines, strings.ReplaceAll(line, "Q", name))
	}
	return lines
}

func wantOneWarningForThreeLines(t *testing.T, files map[string]string) {
	t.Helper()
	_, report := policytest.Read(t, files)
	policytest.Want(t, policytest.Problems(report), "policy:2: more like it, on lines ")
	if got := policytest.Problems(report); len(got) == 1 && !strings.HasSuffix(got[0], "3, 4)") {
		t.Errorf("the other lines are missing: %s", got[0])
	}
}

func TestOneCauseGivesOneWarningInACapacityFile(t *testing.T) {
	const queues = "root.queues=c,b,a; root.a.capacity=1w; root.b.capacity=1w; root.c.capacity=1w"
	for _, c := range []struct{ each, once string }{
		{each: "root.Q.acl_submit_applications=Q; root.Q.acl_administer_queue=Q"},
		{each: "root.Q.acl_application_max_priority=[user=Q max_priority=1]"},
		{each: "root.Q.acl_administer_jobs=Q"},
		{each: "root.Q.user-limit-facter=2"},
		{each: "root.Q.priority=3"},
		{each: "root.Q.maximum-am-resource-percent=20"},
		{each: "root.Q.minimum-user-limit-percent=200"},
		{each: "root.Q.default-application-priority=2"},
		{each: "root.Q.ordering-policy=utilization"},
		{each: "root.Q.maximum-allocation=memory=1Gi,fpga=1"},
		{each: "root.Q.maximum-allocation=memory=1Gi,example.com/fpga=1"},
		{each: "root.gone.Q.capacity=10; root.gone.Q.state=RUNNING"},
		{each: "root.a.leaf-queue-template.user-settings.Q.weight=2"},
		{each: "root.Q.state=RUNNING", once: "; root.state=STOPPED"},
		{each: "root.Q.acl_submit_applications=~hue", once: "; yarn.acl.enable=true; " +
			"root.acl_submit_applications= ; root.acl_administer_queue= "},
	} {
		t.Run(c.each, func(t *testing.T) {
			text := configuration(append([]string{queues + c.once}, onEachQueue(c.each)...)...)
			wantOneWarningForThreeLines(t, map[string]string{"policy": text})
		})
	}
}

func TestOneCauseGivesOneWarningInAFairFile(t *testing.T) {
	const closedRoot = "<aclSubmitApps> </aclSubmitApps><aclAdministerApps> </aclAdministerApps>"
	for _, c := range []struct{ each, inRoot, atTop, setting string }{
		{each: "<aclSubmitApps>Q</aclSubmitApps><aclAdministerApps>Q</aclAdministerApps>"},
		{each: "<aclSubmitApps>Q</aclSubmitApps>", setting: "yarn.acl.enable=true"},
		{each: "<weight>2</weight>", inRoot: closedRoot, setting: "yarn.acl.enable=true"},
		{each: "<reservation/>"},
		{each: "<maxMaps>3</maxMaps>"},
		{each: "<maxRunningApps>-1</maxRunningApps>"},
		{each: "<minResources>10%</minResources>"},
		{each: "<minResources>vcores=1</minResources>"},
		{each: "<maxChildResources>10%</maxChildResources>"},
		{each: `<maxAMShare>0.1</maxAMShare><queue name="x"/>`},
		{each: "<maxResources>9 mb, 1 vcores</maxResources>", setting: "yarn.resource-types=yarn.io/gpu"},
		{each: "<maxResources>9 mb, 9 vcores</maxResources>", inRoot: "<maxResources>1 mb, 1 vcores</maxResources>"},
		{
			each: "<weight>2</weight>", inRoot: "<schedulingPolicy>fair</schedulingPolicy>",
			atTop: "<defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>",
		},
		{
			each: "<minResources>9 mb, 9 vcores</minResources>", inRoot: "<maxResources>100%</maxResources>",
			atTop: "<queueMaxResourcesDefault>1 mb, 1 vcores</queueMaxResourcesDefault>",
		},
	} {
		t.Run(c.each, func(t *testing.T) {
			queues := strings.Join(onEachQueue(`<queue name="Q">`+c.each+"</queue>"), "\n")
			files := map[string]string{
				"policy": `<allocations><queue name="root">` + c.inRoot + "\n" + queues + "</queue>" + c.atTop +
					"</allocations>",
			}
			if c.setting != "" {
				files["settings"] = configuration(c.setting)
			}
			wantOneWarningForThreeLines(t, files)
		})
	}
}

func TestDistinctMistakesKeepTheirOwnWarnings(t *testing.T) {
	_, report := policytest.ReadText(t, configuration(
		"root.queues=a,b; root.a.capacity=50; root.b.capacity=50",
		"root.x.capacity=1",
		"root.y.capacity=1",
		"root.a.stat=RUNNING",
		"root.a.priorty=1",
		"root.a.maximum-capacity=10",
		"root.b.maximum-capacity=10",
		"root.a.maximum-allocation=fpga=1",
		"root.b.maximum-allocation=tpu=1",
	))
	policytest.Want(t, policytest.Problems(report), `:2: "x"`, `:3: "y"`, `:4: "state"`, `:5: "priority"`,
		":6: root.a", ":7: root.b", ":8: fpga", ":9: tpu")
}
