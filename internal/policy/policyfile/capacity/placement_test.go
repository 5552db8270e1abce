package capacity_test

import (
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

// mapped is a tree for mappings: users creates leaves, labs two levels, and shut is stopped.
const mapped = freeMode +
	`root.queues=default,teams,users,labs,shut,spare; root.teams.queues=red,blue; root.shut.state=STOPPED
	root.users.auto-create-child-queue.enabled=true; root.labs.auto-queue-creation-v2.enabled=true
`

// jsonRules turns rules of the form "type matches policy field=value ..." into the pairs that hold them.
func jsonRules(rules ...string) string {
	for i, rule := range rules {
		words := strings.Fields(rule)
		words[0], words[1], words[2] = "type="+words[0], "matches="+words[1], "policy="+words[2]
		rules[i] = `{"` + strings.ReplaceAll(strings.Join(words, `", "`), "=", `": "`) + `"}`
	}
	return `mapping-rule-format=json; mapping-rule-json={"rules": [` +
		strings.ReplaceAll(strings.Join(rules, ", "), `"false"`, "false") + "]}"
}

func TestPlacement(t *testing.T) {
	const override = "queue-mappings-override.enable=true; "
	for name, c := range map[string]struct {
		pairs string
		want  map[string]string
	}{
		"no mappings": {"", map[string]string{
			"ann": "root.default", "ann >red": "root.teams.red", "ann >teams.red": "root.teams.red",
			"ann >root.teams.red": "root.teams.red",
			"ann >green":          refused, "ann >teams": refused, "ann >root.teams.green": refused,
			"ann >users.x": refused, "ann >Root.Users.x": refused,
			"ann >users.x.y": refused, "ann >labs.x.y": "root.labs.x.y",
			"ann >labs.x.y.z": refused,
		}},
		"the first match wins": {"queue-mappings= u:ann:red , g:ops:teams.blue,u:%user:users.%user", map[string]string{
			"ann ops": "root.teams.red", "bo staff,ops": "root.teams.blue", "j.doe": "root.users.j_dot_doe",
		}},
		"a job that names a queue keeps it": {"queue-mappings=u:ann:red", map[string]string{
			"ann >blue": "root.teams.blue", "ann >green": refused, "ann >default": "root.teams.red",
			"ann >root.default": "root.default", "bo >default": "root.default",
		}},
		"unless mappings override": {override + "queue-mappings=u:ann:red", map[string]string{
			"ann >blue": "root.teams.red", "bo >blue": "root.teams.blue",
		}},
		"groups": {
			"queue-mappings=u:ann:%primary_group,u:bo:teams.%secondary_group,u:%user:labs.%primary_group.%user",
			map[string]string{
				"ann red": "root.teams.red", "ann green": "root.default", "bo red,x,blue": "root.teams.blue",
				"bo red": "root.default", "cy ml": "root.labs.ml.cy",
			},
		},
		"a closed queue has no fallback": {"queue-mappings=u:ann:shut", map[string]string{"ann": refused}},
		"names are no patterns": {
			"queue-mappings=u:*:red,u:/a/:red", map[string]string{"ann": "root.default", "/a/": "root.teams.red"},
		},
		"application names come second": {
			"queue-mappings=u:ann:red; " +
				"yarn.scheduler.queue-placement-rules.app-name=etl:blue,%application:users.%application",
			map[string]string{
				"ann #etl": "root.teams.red", "bo #etl": "root.teams.blue", "bo #web": "root.users.web",
			},
		},
		"a lone name creates nothing": {
			"root.auto-queue-creation-v2.enabled=true; queue-mappings=u:ann:%user,u:bo:root.%user",
			map[string]string{
				"ann": "root.default", "bo": "root.bo", "cy >new": refused, "cy >root.new": "root.new",
				"cy >red": "root.teams.red",
			},
		},
		"JSON policies": {jsonRules(
			"user ann user parentQueue=root.users", "user bo primaryGroup parentQueue=teams", "user cy secondaryGroup",
			"user di primaryGroupUser parentQueue=labs", "user ed secondaryGroupUser",
			"application etl applicationName parentQueue=users",
			"group ops custom customPlacement=labs.%application.%user", "user fay defaultQueue", "user * reject",
		), map[string]string{
			"ann": "root.users.ann", "bo red": "root.teams.red", "cy red,blue": "root.teams.blue",
			"di ml":      "root.labs.ml.di",
			"ed x,users": "root.users.ed", "gil #etl": "root.users.etl", "gil ops #web": "root.labs.web.gil",
			"fay": "root.default",
			"gil": refused, "bo green": refused, "gil >red": "root.teams.red",
		}},
		"JSON fallbacks": {jsonRules(
			"user ann user parentQueue=users create=false", "user bo user fallbackResult=reject",
			"user cy user fallbackResult=placeDefault",
			"user di secondaryGroup fallbackResult=reject", "user * custom customPlacement=spare",
		), map[string]string{"ann": "root.spare", "bo": refused, "cy": "root.default", "di staff": refused}},
		"a default that fails falls back like any other queue": {
			jsonRules("user * setDefaultQueue value=teams", "user ann defaultQueue",
				"user bo defaultQueue fallbackResult=reject", "user * custom customPlacement=spare"),
			map[string]string{"ann": "root.spare", "bo": refused},
		},
		"a default for everyone": {
			jsonRules("user ann defaultQueue", "user * setDefaultQueue value=spare",
				"user bo user fallbackResult=placeDefault"),
			map[string]string{
				"ann": "root.default", "bo": "root.spare", "cy": "root.default",
			},
		},
		"defaults for some": {jsonRules(
			"group ops setDefaultQueue value=red", "user ann setDefaultQueue value=root.teams.blue",
			"user bo defaultQueue", "application etl defaultQueue", "user ann defaultQueue",
			"user * user fallbackResult=placeDefault",
		), map[string]string{
			"bo ops": "root.teams.red", "bo": "root.default", "ann ops #etl": "root.teams.blue",
			"cy ops #etl": "root.teams.red",

			"cy #etl": "root.default", "ann ops": "root.teams.blue", "cy ops": "root.teams.red", "cy": "root.default",
		}},
		"a default that fails does not bring back the one before": {jsonRules(
			"user * setDefaultQueue value=users", "group ops setDefaultQueue value=teams",
			"user * custom customPlacement=%default.%user",
		), map[string]string{"ann": "root.users.ann", "red ops": "root.teams.red", "ann ops": "root.default"}},
	} {
		t.Run(name, func(t *testing.T) { checkPlaces(t, read(t, mapped+c.pairs), c.want) })
	}
}

func TestRulesInAFile(t *testing.T) {
	p, report := policytest.Read(t, map[string]string{
		"policy": xml(mapped + "mapping-rule-format=json; mapping-rule-json-file=conf/rules.json"),
		"conf/rules.json": "\uFEFF{\"rules\": [\r\n" +
			`{"type": "user", "matches": "*", "policy": "user", "parentQueue": "users", "create": true}]}`,
	})
	if p == nil {
		t.Fatal(report.Err())
	}
	checkPlaces(t, p, map[string]string{"ann": "root.users.ann"})
}
