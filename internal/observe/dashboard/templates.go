package dashboard

import (
	"html/template"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/page"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(page.NewTemplate(template.FuncMap{
		"link": link, "podLink": podLink, "jobLink": jobLink, "gauge": gaugeOf, "list": rough.List,
		"level": explain.Level, "state": view.StateInWords, "present": present, "parties": listParties,
		"phrases": phrasesOf, "gauged": gaugedOn,
		"within": func(then time.Time) string { return rough.Since(time.Now(), then.Add(time.Second-1)) },
		"others": func(count int) string { return view.ListPods(nil, count, 0) },
		"age":    func(then time.Time) string { return rough.Since(then, time.Now()) },
		"sum":    func(a, b int) int { return a + b },
	}).ParseFS(files, "templates/*.html"))
})

// link takes parameters as pairs of a name and a value.
func link(path string, parameters ...string) string {
	query := url.Values{}
	for i := 0; i < len(parameters); i += 2 {
		if parameters[i+1] != "" {
			query.Set(parameters[i], parameters[i+1])
		}
	}
	return path + "?" + query.Encode()
}

func podLink(key string) string {
	namespace, name, _ := strings.Cut(key, "/")
	return link("pod", "namespace", namespace, "name", name)
}

func jobLink(job view.JobName) string {
	return link("job", "namespace", job.Namespace, "kind", job.Kind, "name", job.Name)
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// phrase is some text, and the time that follows it unless that is zero.
type phrase struct {
	Text string
	Time time.Time
}

// phrasesOf finds the times in a message, so that they can be shown in the reader's zone.
func phrasesOf(message string) (phrases []phrase) {
	start := 0
	for _, match := range timestamp.FindAllStringIndex(message, -1) {
		if at, err := time.Parse(time.RFC3339, message[match[0]:match[1]]); err == nil {
			phrases = append(phrases, phrase{message[start:match[0]], at})
			start = match[1]
		}
	}
	return append(phrases, phrase{Text: message[start:]})
}
