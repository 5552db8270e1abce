package rmjson

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// oneApp is in the form of releases before 3.5, which repeat the key "entry".
const oneApp = `{"id":"application_1_0001","user":"ann","name":"größe","queue":"etl","state":"FINISHED","priority":2,` +
	`"startedTime":1700000000000,"launchTime":1700000010000,"finishedTime":1700000110000,"allocatedMB":-1,` +
	`"memorySeconds":409600,"vcoreSeconds":200,"resourceSecondsMap":{"entry":{"key":"yarn.io/gpu","value":"100"},` +
	`"entry":{"key":"memory-mb","value":"409600"},"entry":{"key":"vcores","value":"200"}},` +
	`"preemptedResourceSecondsMap":null,"unmanagedApplication":false,"appNodeLabelExpression":"gpu"}`

const oneAppAsRead = `application_1_0001 größe ann etl 2 "gpu" "gpu" 22:13:20 22:13:30 22:15:10 ` +
	`map[memory-mb:409600 vcores:200 yarn.io/gpu:100]`

func answer(apps ...string) string { return `{"apps":{"app":[` + strings.Join(apps, ",") + `]}}` }

func readApps(contents ...string) ([]*App, *diag.Report) {
	files, paths := map[string]string{}, []string{}
	for i, content := range contents {
		paths = append(paths, fmt.Sprint(i, ".json"))
		files[paths[i]] = content
	}
	report := &diag.Report{Files: diag.Memory(files)}
	return ReadApps(paths, report), report
}

func describe(a *App) string {
	const clock = "15:04:05"
	return fmt.Sprintf("%s %s %s %s %d %q %q %s %s %s %v", a.ID, a.Name, a.User, a.Queue, a.Priority, a.Label,
		a.MasterLabel, a.Submitted.Format(clock), a.Launched.Format(clock), a.End.Format(clock), a.Seconds)
}

func indented(text string) string {
	pretty, _ := json.MarshalIndent(json.RawMessage(text), "", "  ")
	return string(pretty)
}

func TestEveryFormOfAnAnswerGivesTheSameApp(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(answer(oneApp) + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	changed := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(answer(oneApp)) }
	for form, content := range map[string]string{
		"plain":             answer(oneApp),
		"pretty, with CRLF": strings.ReplaceAll(indented(answer(oneApp)), "\n", "\r\n"),
		"byte order mark":   "\ufeff" + answer(oneApp),
		"UTF-16":            utf16,
		"one app by its ID": `{"app": ` + oneApp + `}`,
		"a list of one":     `{"apps":{"app":` + oneApp + `}}`,
		"a bare list":       `[` + oneApp + `]`,
		"appended answers":  `{"apps":null}` + answer(oneApp) + "\n" + answer(oneApp) + `{"apps":{}}`,
		"a list of entries": changed(`Map":{"entry":`, `Map":{"entry":[`, `,"entry":`, ",", `"}},`, `"}]},`),
		"quoted numbers":    changed(`:1700000000000`, `:"1700000000000"`, `:false`, `:"false"`, `:null`, `:""`),
		"an exponent":       changed(`:1700000000000`, `:1.7e+12`),
		"many blanks":       changed(`"app":`, `"app":`+strings.Repeat(" ", 3*chunkBytes)),
	} {
		apps, report := readApps(content)
		if report.Err() != nil || len(apps) != 1 || describe(apps[0]) != oneAppAsRead || apps[0].IsCollapsed {
			t.Errorf("%s: got %v and %d apps", form, report.Err(), len(apps))
		}
	}
}

func TestEmptyAnswers(t *testing.T) {
	for _, content := range []string{`{"apps":null}`, `{"apps":{}}`, `{"apps":""}`, `{"apps":{"app":[]}}`, `[]`} {
		if apps, report := readApps(content); len(apps) > 0 || report.Err() != nil {
			t.Errorf("%s: got %v and %d apps", content, report.Err(), len(apps))
		}
	}
}

func TestTheLatestDownloadOfAnAppCounts(t *testing.T) {
	const start = `{"id":"application_1_0001","startedTime":1700000000000,`
	downloads := []string{
		answer(`{"id":"application_1_0001","state":"FINISHED","startedTime":0,"memorySeconds":999999}`),
		answer(start + `"state":"ACCEPTED","elapsedTime":1000}`),
		answer(start + `"state":"RUNNING","elapsedTime":50000,"memorySeconds":5}`),
		answer(start + `"state":"FINISHED","finishedTime":1700000110000,"memorySeconds":0}`),
		answer(oneApp),
	}
	for count := 2; count <= len(downloads); count++ {
		latest, _ := readApps(downloads[count-1])
		reversed := slices.Clone(downloads[:count])
		slices.Reverse(reversed)
		for _, order := range [][]string{downloads[:count], reversed} {
			if apps, _ := readApps(order...); len(apps) != 1 || describe(apps[0]) != describe(latest[0]) {
				t.Errorf("of %d downloads, got %d apps, first %s", count, len(apps), describe(apps[0]))
			}
		}
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	pretty := indented(answer(oneApp, strings.Replace(oneApp, "0001", "0002", 1)))
	second := func(old, changed string) string {
		at := strings.LastIndex(pretty, old)
		return pretty[:at] + changed + pretty[at+len(old):]
	}
	for _, c := range []struct{ content, want string }{
		{"", "0.json:1: the file is empty"},
		{`{"nodes":{"node":[]}}`, `0.json:1: this file has nodes, not apps: name it as "yarnNodes" under "nodes"`},
		{`<?xml version="1.0"?><apps/>`, "0.json:1: this is XML"},
		{"\n<!DOCTYPE html>\n<html><body>Sign in", "0.json:2: this is a web page"},
		{"HTTP/1.1 200 OK\r\n\r\n{}", `not the JSON of /ws/v1/cluster/apps: it begins with "HTTP/1.1`},
		{"404 page not found", "0.json:1: this is not a response from /ws/v1/cluster/apps"},
		{`{"clusterMetrics":{}}`, `it has "clusterMetrics" in place of "apps"`},
		{`{"RemoteException":{"exception":"NotFoundException","message":"no app"}}`, "NotFoundException: no app"},
		{`{"app":[{"appId":"application_1_0001"}]}`, `0.json:1: this app has no "id"`},
		{answer(oneApp, "7"), "0.json:1: app number 2 cannot be a JSON number"},
		{answer(oneApp) + "]", "0.json:1: invalid JSON, after app number 1"},
		{second(`"vcoreSeconds": 200,`, `"vcoreSeconds": 200`), "0.json:48: invalid JSON, after app number 1"},
		{second(`"vcoreSeconds": 200`, `"vcoreSeconds": "N/A"`),
			`0.json:35: app number 2: "vcoreSeconds" cannot be "N/A"`},
		{second("1700000000000", "1700000000"), "0.json:35: application_1_0002 has the time 1700000000, which"},
		{second(`"priority": 2`, `"priority": 3000000000`), "0.json:35: application_1_0002 has the priority"},
		{second("etl", strings.Repeat("q", 5000)), "is longer than 4096 bytes"},
		{pretty[:strings.LastIndex(pretty, "launchTime")], "0.json:43: the file is cut short, after app number 1"},
	} {
		_, report := readApps(c.content)
		if got := fmt.Sprint(report.Err()); !strings.Contains(got, c.want) || strings.Contains(got, "\n") {
			t.Errorf("want %s\n got %s", c.want, got)
		}
	}
}

func TestADownloadThatIsCutAnywhereIsRefused(t *testing.T) {
	whole := answer(oneApp, oneApp)
	for length := 1; length < len(whole); length++ {
		if _, report := readApps(whole[:length]); !strings.Contains(fmt.Sprint(report.Err()), "cut short") {
			t.Fatalf("after %q: got %v", whole[max(length-20, 0):length], report.Err())
		}
	}
}

// endless is a file that repeats a text for ever.
type endless string

func (e endless) Read(into []byte) (int, error) {
	return copy(into, strings.Repeat(string(e), len(into)/len(e))), nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	for _, c := range []struct{ start, repeated, want string }{
		{`[{"diagnostics":"`, "x", "the app or node that begins here is longer than 16 MiB"},
		{`[`, "null,", "more than 2000000 apps and nodes"},
	} {
		report := &diag.Report{Files: func(string) (io.ReadCloser, error) {
			return io.NopCloser(io.MultiReader(strings.NewReader(c.start), endless(c.repeated))), nil
		}}
		ReadApps([]string{"pipe"}, report)
		if !strings.Contains(fmt.Sprint(report.Err()), c.want) {
			t.Errorf("want %s, got %v", c.want, report.Err())
		}
	}
}

func TestTooManyDifferentAppsAreRefused(t *testing.T) {
	const apps = `[{"id":"a"},{"id":"a"},` + "\n" + `{"id":"b"}]`
	report := &diag.Report{Files: diag.Memory(map[string]string{"a.json": apps})}
	report.Spend(appLimit, appLimit.Max-1, diag.Place{})
	ReadApps([]string{"a.json"}, report)
	if got := fmt.Sprint(report.Err()); got != "a.json:2: the scenario has more than 500000 different apps" {
		t.Errorf("got %s", got)
	}
}

func TestFilesThatAreTooLargeTogetherAreRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "apps.json")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, 800<<20); err != nil {
		t.Fatal(err)
	}
	var report diag.Report
	ReadApps([]string{path, path, path}, &report)
	if got := fmt.Sprint(report.Err()); got != path+": the ResourceManager's answers come to more than 2048 MiB" {
		t.Errorf("got %s", got)
	}
}

func TestNodesOfEachRelease(t *testing.T) {
	const gpus = `"resourceInformations":{"resourceInformation":[{"name":"memory-mb","units":"Mi","value":1024},` +
		`{"name":"yarn.io/gpu","units":"","value":2}]}`
	report := &diag.Report{Files: diag.Memory(map[string]string{"n.json": `{"nodes":{"node":[
{"id":"a:1","state":"RUNNING","usedMemoryMB":1024,"availMemoryMB":3072,"usedVirtualCores":9,"availableVirtualCores":-1},
{"id":"b:1","nodeHostName":"b.example","rack":"/r1","state":"RUNNING","nodeLabels":"gpu",
 "usedResource":{"memory":1024,"vCores":1,` + gpus + `},"availableResource":{"memory":1024,"vCores":3,` + gpus + `}},
{"id":"c:1","state":"RUNNING"},
{"id":"c:1","state":"LOST","nodeLabels":["x"],"usedMemoryMB":0,"totalResource":{"memory":1024,"vCores":2,` + gpus + `}}
]}}`})}
	var got []string
	for _, n := range ReadNodes("n.json", report) {
		got = append(got, fmt.Sprintf("%s %s %s %q %q %v", n.At, n.Host, n.State, n.Rack, n.Label, n.Capacity))
	}
	want := []string{
		`n.json:2 a RUNNING "" "" map[memory-mb:4096 vcores:8]`,
		`n.json:3 b.example RUNNING "/r1" "gpu" map[memory-mb:2048 vcores:4 yarn.io/gpu:4]`,
		`n.json:6 c LOST "" "x" map[memory-mb:1024 vcores:2 yarn.io/gpu:2]`,
	}
	if !slices.Equal(got, want) || report.Err() != nil {
		t.Errorf("got %v\n%s", report.Err(), strings.Join(got, "\n"))
	}
}

func FuzzReadApps(f *testing.F) {
	f.Add(answer(oneApp))
	f.Add(indented(`{"app":` + oneApp + `}`))
	f.Fuzz(func(t *testing.T, content string) {
		apps, report := readApps(content)
		for _, app := range apps {
			if app.ID == "" || app.At.Line < 1 || app.At.Line > len(content) {
				t.Errorf("got %+v and %v", app, report.Err())
			}
		}
	})
}
