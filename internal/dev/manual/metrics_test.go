package manual

import (
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/metrics"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/usage"
)

// busyScheduler has something to report in every metric.
type busyScheduler struct{ view.Source }

func (busyScheduler) About() view.About { return view.About{} }

func (busyScheduler) Usage(context.Context) (*view.Usage, error) { return &view.Usage{}, nil }

func (busyScheduler) Cluster(context.Context) (*view.Cluster, error) {
	cpu := resource.Units{"cpu": 1}
	queue := view.Queue{
		Path: "root", Leaf: true, Guarantee: cpu, Share: cpu, Maximum: cpu, PastUse: &view.PastUse{},
		Budgets: []view.Budget{{Resource: "cpu", Hours: 1}, {User: "ann", Resource: "cpu", Hours: 1}},
	}
	tree := &view.Tree{Capacity: cpu, Queues: []view.Queue{queue}}
	return view.NewCluster(tree, nil, []*view.Pod{{State: view.Waiting}}), nil
}

func scrapeEveryMetric(t *testing.T) *httptest.ResponseRecorder {
	meter := metrics.NewMeter(explain.RuleNames())
	meter.Bound("root", time.Second)
	meter.Used(usage.Batch{Entries: []usage.Entry{{Row: usage.Row{Used: usage.Seconds{"cpu": 1}}}}})
	answer := httptest.NewRecorder()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil)
	metrics.Handler(busyScheduler{}, meter, true).ServeHTTP(answer, request)
	return answer
}

// metricsInTheSource returns the names that the package metrics spells out.
func metricsInTheSource(t *testing.T) (names []string) {
	files, err := filepath.Glob(filepath.Join(root, "internal/observe/metrics/*.go"))
	must(t, err)
	quotedName := regexp.MustCompile(`"((?:allot|yunikorn)_\w+)"`)
	for _, file := range files {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		source, err := os.ReadFile(file)
		must(t, err)
		for _, match := range quotedName.FindAllStringSubmatch(string(source), -1) {
			names = append(names, match[1])
		}
	}
	if len(names) == 0 {
		t.Fatal("the source names no metric")
	}
	return names
}

func TestMetricsAreCurrent(t *testing.T) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(scrapeEveryMetric(t).Body)
	must(t, err)
	for _, name := range metricsInTheSource(t) {
		if families[name] == nil {
			t.Errorf("busyScheduler gives %s no series, so the manual would lack it", name)
		}
	}
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(families)) {
		if strings.HasPrefix(name, "go_") || strings.HasPrefix(name, "process_") {
			continue
		}
		family := families[name]
		var labels []string
		for _, label := range family.GetMetric()[0].GetLabel() {
			labels = append(labels, label.GetName())
		}
		kind := strings.ToLower(family.GetType().String())
		rows = append(rows, []string{codeList(name), kind, codeList(labels...), markCode(family.GetHelp())})
	}
	header := []string{"Metric", "Type", "Labels", "Meaning"}
	keepCurrent(t, "docs/reference/metrics.md", "metrics", markdownTable(header, rows))
}

// withoutTemplates writes QUEUE for {{ $labels.queue }}, and N% for a value as a percentage.
func withoutTemplates(summary string) string {
	summary = strings.ReplaceAll(summary, "{{ $value | humanizePercentage }}", "N%")
	return regexp.MustCompile(`\{\{ \$labels\.\w+ \}\}`).ReplaceAllStringFunc(summary, func(template string) string {
		_, label, _ := strings.Cut(strings.Trim(template, "{ }"), ".")
		return strings.ToUpper(label)
	})
}

func TestAlertsAreCurrent(t *testing.T) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, For  string
				Labels      struct{ Severity string }
				Annotations struct{ Summary string }
			}
		}
	}
	must(t, yaml.Unmarshal(readChartFile(t, "files/alerts.yaml"), &file))
	var rows [][]string
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			summary := withoutTemplates(rule.Annotations.Summary)
			rows = append(rows, []string{codeList(rule.Alert), rule.Labels.Severity, rule.For, summary})
		}
	}
	header := []string{"Alert", "Severity", "After", "Summary"}
	keepCurrent(t, "docs/reference/metrics.md", "alerts", markdownTable(header, rows))
}
