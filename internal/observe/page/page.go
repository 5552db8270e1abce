// Package page is what the dashboard and the simulator's report have in common: their look, their charts, and the
// functions of their templates. Pages are made by html/template, so no name can become markup.
package page

import (
	"cmp"
	"embed"
	"html/template"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Assets has style.css, and page.js for the charts and the choice of theme.
//
//go:embed style.css page.js
var Assets embed.FS

//go:embed parts.html
var parts string

// NewTemplate returns a template that has the shared parts and functions.
func NewTemplate(functions template.FuncMap) *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"amount": rough.Amount, "amounts": Amounts, "count": rough.Count, "noun": rough.Noun,
		"seconds": rough.Seconds, "number": Number, "title": Title,
	}).Funcs(functions).Parse(parts))
}

var titles = map[string]string{
	resource.CPUName: "CPU", resource.MemoryName: "Memory", resource.GPUName: "GPU", resource.PodsName: "Pods",
}

// Title returns a resource's name as a heading.
func Title(name string) string {
	plain, pool := resource.SplitPool(name)
	plain = cmp.Or(titles[plain], plain)
	if pool != "" {
		return plain + " in " + pool
	}
	return plain
}

// Amounts lists all but the count of pods, as in "4 CPU, 16Gi".
func Amounts(units resource.Units) string {
	var parts []string
	for _, name := range view.InOrder(units) {
		amount := rough.Amount(name, units[name])
		switch name {
		case resource.PodsName:
		case resource.MemoryName:
			parts = append(parts, amount)
		default:
			parts = append(parts, amount+"\u00a0"+Title(name))
		}
	}
	return strings.Join(parts, ", ")
}

// Quantity writes an amount with its resource, as in "4 CPU" or "16Gi memory".
func Quantity(name string, amount float64) string {
	title := Title(name)
	switch resource.Plain(name) {
	case resource.PodsName:
		title = rough.Noun(int(amount), "pod")
	case resource.MemoryName:
		title = strings.Replace(title, titles[resource.MemoryName], resource.MemoryName, 1)
	}
	return rough.Amount(name, amount) + " " + title
}

// Number groups the digits of a count in threes.
func Number(count int) string { return message.NewPrinter(language.English).Sprint(count) }

// Percent returns a width for a style attribute, which is never past the whole.
func Percent(part, whole float64) template.CSS {
	if whole <= 0 {
		return "0%"
	}
	return template.CSS(strconv.FormatFloat(min(100*part/whole, 100), 'f', 1, 64) + "%")
}
