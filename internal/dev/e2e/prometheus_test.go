package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

// prometheusServer is a real Prometheus that scrapes one allot, and has the chart's alerts.
type prometheusServer struct {
	t   *testing.T
	url string
}

func startPrometheus(t *testing.T, allotURL string) prometheusServer {
	rules, err := filepath.Abs(alertsPath)
	must(t, err)
	targets := []object{{"targets": []string{strings.TrimPrefix(allotURL, "http://")}}}
	config := writeYAML(t, object{
		"global":         object{"scrape_interval": "1s", "evaluation_interval": "1s"},
		"rule_files":     []string{rules},
		"scrape_configs": []object{{"job_name": "allot", "static_configs": targets}},
	})
	port, err := cluster.ReservePort()
	must(t, err)
	address := fmt.Sprint(cluster.Loopback, ":", port)
	server := startProcess(t, exec.CommandContext(t.Context(), "prometheus",
		"--web.listen-address", address, "--config.file", config, "--storage.tsdb.path", t.TempDir()))
	t.Cleanup(func() { _ = server.Wait() }) // it is killed when the test ends
	server.await(t, "Server is ready")
	return prometheusServer{t, "http://" + address}
}

type sample struct {
	Metric map[string]string
	Value  [2]any // a time, and a number as text
}

func (s sample) number() float64 {
	number, _ := strconv.ParseFloat(fmt.Sprint(s.Value[1]), 64) // Prometheus writes nothing else
	return number
}

func (p prometheusServer) query(expression string) []sample {
	p.t.Helper()
	code, text := fetch(p.t, http.MethodGet, p.url+"/api/v1/query?query="+url.QueryEscape(expression), "")
	if code != http.StatusOK {
		p.t.Fatalf("%s gives %s", expression, text)
	}
	var answer struct{ Data struct{ Result []sample } }
	must(p.t, json.Unmarshal([]byte(text), &answer))
	return answer.Data.Result
}

// awaitAbove0 returns the samples of a query, once one of them is a positive number.
func (p prometheusServer) awaitAbove0(expression string) (samples []sample) {
	p.t.Helper()
	eventually(p.t, func() string {
		samples = p.query(expression)
		for _, s := range samples {
			if s.number() > 0 && !math.IsInf(s.number(), 0) {
				return ""
			}
		}
		return fmt.Sprint(expression, " gives ", samples)
	})
	return samples
}

func (p prometheusServer) wantLabel(samples []sample, label, purpose string) {
	p.t.Helper()
	for _, s := range samples {
		if s.Metric[label] == "" {
			p.t.Errorf("%s needs the label %s, which %v lacks", purpose, label, s.Metric)
		}
	}
}

type grafanaDashboard struct {
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
	Panels []struct {
		Title   string
		Targets []struct{ Expr, LegendFormat string }
	}
}

// wantPanels fills in the variables as Grafana would: for all queues, and for two that are chosen.
func (p prometheusServer) wantPanels(dashboard grafanaDashboard) {
	for _, queues := range []string{".*", `(root|root\\.batch)`} {
		variables := strings.NewReplacer("$queue", queues, "$resource", "cpu", "$__rate_interval", "5m")
		for _, panel := range dashboard.Panels {
			for _, target := range panel.Targets {
				// Only the queue that is named in markup has a guarantee.
				if queues != ".*" && strings.Contains(target.Expr, "allot_queue_guarantee") {
					continue
				}
				samples := p.awaitAbove0(variables.Replace(target.Expr))
				for _, label := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(target.LegendFormat, -1) {
					p.wantLabel(samples, label[1], "the legend of "+panel.Title)
				}
			}
		}
	}
}

func (p prometheusServer) wantVariables(dashboard grafanaDashboard) {
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			parts := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(variable.Query)
			p.wantLabel(p.awaitAbove0(parts[1]), parts[2], "the variable "+variable.Name)
		}
	}
}

func TestPrometheusHasDataForEveryPanelAndAlert(t *testing.T) {
	needProgram(t, "prometheus")
	h, allotURL, stop := contest(t)
	p := startPrometheus(t, allotURL)
	p.awaitAbove0("allot_queue_demand")

	// Rates need a second preemption, now that Prometheus watches.
	h.deletePod("preemptor", 0)
	h.await("waits", "^on")
	h.runPod("second", "2", withAnnotation(keys.QueueLabel, markup))
	h.addPod("waits-too", "2", inQueue("batch"))

	var dashboard grafanaDashboard
	readYAML(t, chartPath+"/files/grafana.json", &dashboard)
	if len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels")
	}
	p.wantVariables(dashboard)
	p.wantPanels(dashboard)

	// The cases of the alerts are made of series that allot really has. Some appear only with their trouble.
	for name := range healthy {
		if !strings.HasPrefix(name, "allot_waiting_pods") {
			name = regexp.MustCompile(`(pod|queue|resource)="[^"]*"`).ReplaceAllString(name, `job="allot"`)
			p.awaitAbove0("count(" + name + ")")
		}
	}
	// A busy test machine may make the steps slow.
	for _, rule := range readAlerts(t) {
		if samples := p.query(rule.Expr); len(samples) > 0 && rule.Alert != "AllotDecisionsSlow" {
			t.Errorf("%s is about to fire for a healthy allot: %v", rule.Alert, samples)
		}
	}
	stop()
	p.awaitAbove0(`ALERTS{alertname="AllotNotScheduling"}`)
}
