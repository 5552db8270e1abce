// Package dashboard is a scheduler's pages for people.
//
// Each page is made whole on the server from a view, and has all its state in its address. A script fetches it again
// and again. All links are relative and all pages on one level, so the dashboard works behind any prefix.
package dashboard

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/page"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

//go:embed templates *.js
var files embed.FS

// Charts and bars have their measures in style attributes.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

type tab struct{ Title, Link, Key string }

var tabs = []tab{
	{"Queues", "./", "1"},
	{"Jobs", "jobs", "2"},
	{"Nodes", "nodes", "3"},
	{"Preemptions", "plans", "4"},
	{"Demand", "demand", "5"},
	{"Usage", "usage", "6"},
}

// visit is one request for a page.
type visit struct {
	*http.Request
	source    view.Source
	history   *view.History
	Cluster   *view.Cluster
	About     view.About
	Scope     view.Scope
	Freshness freshness
	Tabs      []tab
	forecast  view.Forecast // once it has been asked for
	// A page sets its title, and the tab that it is under.
	Title, Tab string
	Main       template.HTML
}

// Handler serves the pages.
func Handler(source view.Source, history *view.History) http.Handler {
	routes := http.NewServeMux()
	handle := func(path, name, tab string, content func(*visit) (any, error)) {
		routes.HandleFunc("GET /"+path, func(w http.ResponseWriter, r *http.Request) {
			v := &visit{
				Request: r, source: source, history: history,
				Scope: view.ScopeOf(r.Context()), Tabs: tabs, Title: tab, Tab: tab,
			}
			v.answer(w, name, content)
		})
	}
	handle("{$}", "queues", "Queues", (*visit).queues)
	handle("queue", "queues", "Queues", (*visit).queues)
	handle("jobs", "jobs", "Jobs", (*visit).jobs)
	handle("job", "job", "Jobs", (*visit).job)
	handle("pod", "pod", "Jobs", (*visit).pod)
	handle("nodes", "nodes", "Nodes", (*visit).nodes)
	handle("node", "node", "Nodes", (*visit).node)
	handle("plans", "plans", "Preemptions", (*visit).plans)
	handle("plan", "plan", "Preemptions", (*visit).plan)
	handle("demand", "demand", "Demand", (*visit).demand)
	handle("usage", "usage", "Usage", (*visit).usage)
	handle("policy", "policy", "", (*visit).policy)
	handle("{other}", "", "", (*visit).unknown)
	routes.Handle("GET /style.css", http.FileServerFS(page.Assets))
	routes.Handle("GET /page.js", http.FileServerFS(page.Assets))
	for _, script := range []string{"live.js", "freshness.js", "keys.js", "patch.js", "times.js"} {
		routes.Handle("GET /"+script, http.FileServerFS(files))
	}
	return routes
}

func (v *visit) unknown() (any, error) {
	return nil, fmt.Errorf("%w page %.200q", view.ErrUnknown, v.PathValue("other"))
}

func (v *visit) answer(w http.ResponseWriter, name string, content func(*visit) (any, error)) {
	var data any
	var err error
	v.Cluster, err = v.source.Cluster(v.Context())
	if err == nil {
		data, err = content(v)
	}
	status := http.StatusOK
	if err != nil {
		err = inWords(err)
		status = view.StatusOf(err)
		name, data = "error", err.Error()
		v.Title = http.StatusText(status)
	}
	if status >= http.StatusInternalServerError {
		v.Cluster = nil
	}
	v.About = v.source.About()
	v.Freshness = freshnessOf(v.Cluster, v.About, err, time.Now())
	var main, whole bytes.Buffer
	err = templates().ExecuteTemplate(&main, name, map[string]any{"Visit": v, "Page": data})
	if err == nil {
		v.Main = template.HTML(main.String())
		err = templates().ExecuteTemplate(&whole, "layout", v)
	}
	if err != nil {
		http.Error(w, "the page cannot be made: "+err.Error(), http.StatusInternalServerError)
		return
	}
	setHeaders(w)
	w.WriteHeader(status)
	_, _ = whole.WriteTo(w) // a client that has gone needs no answer
}

func setHeaders(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", contentPolicy)
	// The back button would show a stored page with the age that it had when it was made.
	w.Header().Set("Cache-Control", "private, no-store")
}

// Param returns a parameter of the page's address.
func (v *visit) Param(name string) string { return v.URL.Query().Get(name) }

// Unpaged returns the parameters of the page's address, without the numbers of pages of rows.
func (v *visit) Unpaged() url.Values {
	query := v.URL.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool { return strings.HasPrefix(name, pageParameter) })
	return query
}

// With returns the address of this page's first rows, with a parameter changed.
func (v *visit) With(name, value string) string {
	query := v.Unpaged()
	query.Set(name, value)
	if value == "" {
		query.Del(name)
	}
	return "?" + query.Encode()
}
