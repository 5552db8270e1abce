package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"
)

const alertsPath = chartPath + "/files/alerts.yaml"

func needProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		lack(t, name)
	}
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	if printed, err := exec.CommandContext(t.Context(), "promtool", args...).CombinedOutput(); err != nil {
		t.Errorf("promtool %q: %v\n%s", args, err, printed)
	}
}

// writeYAML returns the path of a new file.
func writeYAML(t *testing.T, value any) string {
	text, err := yaml.Marshal(value)
	must(t, err)
	path := filepath.Join(t.TempDir(), "file.yaml")
	must(t, os.WriteFile(path, text, 0o600))
	return path
}

func readYAML(t *testing.T, path string, into any) {
	text, err := os.ReadFile(path)
	must(t, err)
	must(t, yaml.Unmarshal(text, into))
}

type alertRule struct{ Alert, Expr string }

func readAlerts(t *testing.T) []alertRule {
	var file struct{ Groups []struct{ Rules []alertRule } }
	readYAML(t, alertsPath, &file)
	return file.Groups[0].Rules
}

func TestPromtoolAcceptsTheChartsPrometheusRule(t *testing.T) {
	needHelm(t)
	needProgram(t, "promtool")
	out, err := helm(t.Context(), "template", releaseName, chartPath, "--kube-version", "1.34.0",
		"--set", "image=allot,metrics.alerts=true", "--show-only", "templates/monitoring.yaml")
	must(t, err)
	var rendered struct{ Spec any }
	must(t, yaml.Unmarshal([]byte(out), &rendered))
	promtool(t, "check", "rules", writeYAML(t, rendered.Spec))
	var file any
	readYAML(t, alertsPath, &file)
	if !reflect.DeepEqual(rendered.Spec, file) {
		t.Errorf("the PrometheusRule is not the file:\n%s", out)
	}
}

// series has a value for each minute of an hour, in promtool's notation.
type series map[string]string

func steady(value float64) string { return fmt.Sprint(value, "+0x60") }

func perMinute(increase int) string { return fmt.Sprintf("0+%dx60", increase) }

// lately changes the value for the last few minutes.
func lately(before, after float64, minutes int) string {
	return fmt.Sprintf("%v+0x%d %v+0x%d", before, 60-minutes, after, minutes-1)
}

const (
	leads, standsBy = `allot_scheduling{pod="a"}`, `allot_scheduling{pod="b"}`
	leaderIsReady   = `allot_ready{pod="a"}`
	refusals        = `allot_bindings_total{pod="a",result="refused"}`
	cancellations   = `allot_plans_total{pod="a",rule="guarantee",outcome="spoiled"}`
	ofCPU, ofGPU    = `{pod="a",queue="root.q",resource="cpu"}`, `{pod="a",queue="root.q",resource="nvidia.com/gpu"}`
	// These are two of the real bounds of that histogram.
	stepsWithin164ms = `allot_decision_seconds_bucket{pod="a",le="0.16384"}`
	stepsWithin655ms = `allot_decision_seconds_bucket{pod="a",le="0.65536"}`
)

// healthy is a leader and a standby, with a busy queue that has most of its guarantee.
var healthy = series{
	leads: steady(1), standsBy: steady(0), leaderIsReady: steady(1), `allot_ready{pod="b"}`: steady(1),
	`allot_policy_valid{pod="a"}`: steady(1), `allot_policy_valid{pod="b"}`: steady(1),
	`allot_usage_saved{pod="a"}`: steady(1), `allot_usage_records_set_aside{pod="a"}`: steady(0),

	`allot_bindings_total{pod="a",result="bound"}`: perMinute(100), refusals: perMinute(5),
	`allot_plans_total{pod="a",rule="guarantee",outcome="kept"}`: perMinute(10), cancellations: perMinute(1),
	`allot_waiting_pods{pod="a",reason="QueueFull"}`: steady(9),

	"allot_queue_guarantee" + ofCPU: steady(100), "allot_queue_guarantee" + ofGPU: steady(8),
	"allot_queue_used" + ofCPU: steady(60), "allot_queue_used" + ofGPU: steady(6),
	"allot_queue_waiting" + ofCPU: steady(20), "allot_queue_waiting" + ofGPU: steady(4),
	`allot_queue_paused{pod="a",queue="root.q"}`: steady(0),

	"allot_queue_budget_hours" + ofCPU: steady(1000), "allot_queue_budget_spent_hours" + ofCPU: steady(790),
	"allot_queue_user_budget_spent_ratio" + ofCPU: steady(0.79),

	stepsWithin164ms: perMinute(995), stepsWithin655ms: perMinute(995),
	`allot_decision_seconds_bucket{pod="a",le="2.62144"}`: perMinute(1000),
	`allot_decision_seconds_bucket{pod="a",le="+Inf"}`:    perMinute(1000),
}

// alertCases differ from healthy in some series. Each has the only alert that fires at the end of the hour, if any.
var alertCases = []struct {
	name, fires string
	changes     series
}{
	{"all is well", "", nil},
	{"the standby takes over", "", series{leads: "1+0x50 stale", standsBy: lately(0, 1, 9)}},
	{"there is no leader for a moment", "", series{leads: lately(1, 0, 2)}},
	{"the standby has lost the cluster", "", series{`allot_ready{pod="b"}`: steady(0)}},
	{"there is no leader", "AllotNotScheduling", series{leads: lately(1, 0, 4)}},
	{"the leader has gone", "AllotNotScheduling", series{leads: "1+0x50 stale"}},
	{"the leader has lost the cluster", "AllotNotScheduling", series{leaderIsReady: lately(1, 0, 4)}},

	{"the policy is bad for a moment", "", series{`allot_policy_valid{pod="a"}`: lately(1, 0, 1)}},
	{"one replica's policy is bad", "AllotPolicyInvalid", series{`allot_policy_valid{pod="b"}`: lately(1, 0, 3)}},

	{"a burst of bindings is refused", "", series{refusals: "0+0x55 500+0x4"}},
	{"nothing is bound", "", series{refusals: steady(7), `allot_bindings_total{pod="a",result="bound"}`: steady(7)}},
	{"many bindings are refused", "AllotBindingsRefused", series{refusals: perMinute(20)}},

	{"two preemptions are cancelled, and there are no others", "", series{
		cancellations: lately(0, 2, 5), `allot_plans_total{pod="a",rule="guarantee",outcome="kept"}`: steady(0),
	}},
	{"many preemptions are cancelled", "AllotPlansSpoiled", series{cancellations: perMinute(5)}},
	{"many are cancelled, among dry runs", "AllotPlansSpoiled", series{
		cancellations: perMinute(5), `allot_plans_total{pod="a",rule="fairShare",outcome="dryRun"}`: perMinute(100),
	}},

	{"a queue is starved", "AllotQueueBelowGuarantee", series{"allot_queue_used" + ofGPU: steady(2)}},
	{"a queue is starved for a while", "", series{"allot_queue_used" + ofGPU: lately(6, 2, 20)}},
	{"a queue asks for no more", "", series{
		"allot_queue_used" + ofGPU: steady(2), "allot_queue_waiting" + ofGPU: steady(0),
	}},
	{"a queue is paused", "", series{
		"allot_queue_used" + ofGPU: steady(2), `allot_queue_paused{pod="a",queue="root.q"}`: steady(1),
	}},
	{"a queue has all its GPUs, which need few CPUs", "", series{
		"allot_queue_used" + ofGPU: steady(8), "allot_queue_used" + ofCPU: steady(10),
	}},
	{"a queue has all its GPUs, and waits only for CPUs", "AllotQueueBelowGuarantee", series{
		"allot_queue_used" + ofGPU: steady(8), "allot_queue_used" + ofCPU: steady(10),
		"allot_queue_waiting" + ofGPU: steady(0),
	}},
	{"a queue has spent its budget", "AllotBudgetNearlySpent", series{
		"allot_queue_used" + ofGPU: steady(2), "allot_queue_budget_spent_hours" + ofCPU: steady(1000),
	}},

	{"pods lack a queue for a while", "", series{`allot_waiting_pods{pod="a",reason="NoQueue"}`: "_x45 1+0x15"}},
	{"pods lack a queue", "AllotPodsCannotStart", series{`allot_waiting_pods{pod="a",reason="NoQueue"}`: steady(1)}},
	{"pods have outlived their job", "AllotPodsCannotStart", series{
		`allot_waiting_pods{pod="a",reason="LifetimeOver"}`: steady(1),
	}},

	{"a tenth of the steps take 0.2 s", "", series{
		stepsWithin164ms: perMinute(900), stepsWithin655ms: perMinute(1000),
	}},
	{"a tenth of the steps take 1 s", "AllotDecisionsSlow", series{
		stepsWithin164ms: perMinute(900), stepsWithin655ms: perMinute(900),
	}},

	{"a budget is low", "AllotBudgetNearlySpent", series{"allot_queue_budget_spent_hours" + ofCPU: steady(800)}},
	{"a user's budget is low", "AllotUserBudgetNearlySpent", series{
		"allot_queue_user_budget_spent_ratio" + ofCPU: steady(0.8),
	}},

	{"usage is not saved for a moment", "", series{`allot_usage_saved{pod="a"}`: lately(1, 0, 3)}},
	{"usage is not saved", "AllotUsageNotSaved", series{`allot_usage_saved{pod="a"}`: lately(1, 0, 7)}},
	{"a record is damaged", "AllotUsageRecordDamaged", series{`allot_usage_records_set_aside{pod="a"}`: steady(1)}},
}

type object = map[string]any

func TestEachAlertFiresWhenItShouldAndNotOtherwise(t *testing.T) {
	needProgram(t, "promtool")
	rules, err := filepath.Abs(alertsPath)
	must(t, err)
	untried := readAlerts(t)
	var tests []object
	for _, c := range alertCases {
		untried = slices.DeleteFunc(untried, func(rule alertRule) bool { return rule.Alert == c.fires })
		all := maps.Clone(healthy)
		maps.Copy(all, c.changes)
		var input, firing []object
		for name, values := range all {
			input = append(input, object{"series": name, "values": values})
		}
		if c.fires != "" {
			firing = []object{{"labels": fmt.Sprintf("{alertname=%q}", c.fires), "value": 1}}
		}
		// promtool names a case that fails only by its expression.
		expression := `count by (alertname) (ALERTS{alertstate="firing"}) # ` + c.name
		query := object{"expr": expression, "eval_time": "60m", "exp_samples": firing}
		tests = append(tests, object{"interval": "1m", "input_series": input, "promql_expr_test": []object{query}})
	}
	promtool(t, "test", "rules", writeYAML(t, object{"rule_files": []string{rules}, "tests": tests}))
	if len(untried) > 0 {
		t.Errorf("no case fires %v", untried)
	}
}
