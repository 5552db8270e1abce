package dashboard

import (
	"slices"
	"strconv"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/page"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// past returns a queue's history up to the present. There are at least two samples.
func (v *visit) past(q *view.Queue, name string) []view.Sample {
	isPresent := func(s view.Sample) bool { return v.Cluster.At.Sub(s.At) < view.SampleInterval/2 }
	samples := slices.DeleteFunc(v.history.Samples(q.Path, name), isPresent)
	samples = append(samples, q.Sample(name, v.Cluster.At))
	if len(samples) == 1 {
		samples = append(samples, samples[0])
	}
	return samples
}

// timesOf returns times of day in UTC, which the script puts into the reader's zone.
func timesOf(samples []view.Sample) (times []string) {
	for _, s := range samples {
		times = append(times, s.At.UTC().Format(time.TimeOnly))
	}
	return times
}

func valuesOf(samples []view.Sample, of func(view.Sample) float32) (values []float64) {
	for _, s := range samples {
		values = append(values, widen(of(s)))
	}
	return values
}

// widen keeps an amount such as 0.1 exact, which a conversion would not.
func widen(amount float32) float64 {
	wide, _ := strconv.ParseFloat(strconv.FormatFloat(float64(amount), 'g', -1, 32), 64) // it has just been written
	return wide
}

func used(s view.Sample) float32 { return s.Used }

func (v *visit) queueChart(q *view.Queue, name string) page.Chart {
	samples := v.past(q, name)
	c := page.Chart{Title: page.Title(name), Resource: name, Times: timesOf(samples)}
	c.Series = []page.Series{{Name: "used", Tone: "used", Values: valuesOf(samples, used), Filled: true}}
	for _, s := range []page.Series{
		{Name: "waiting", Values: valuesOf(samples, func(s view.Sample) float32 { return s.Waiting })},
		{Name: "guarantee", Values: valuesOf(samples, func(s view.Sample) float32 { return s.Guarantee })},
		{Name: "share", Values: valuesOf(samples, func(s view.Sample) float32 { return s.Share })},
		{Name: "maximum", Values: valuesOf(samples, func(s view.Sample) float32 { return s.Maximum })},
	} {
		if slices.Max(s.Values) > 0 {
			s.Tone = s.Name
			c.Series = append(c.Series, s)
		}
	}
	return c
}

// childrenChart has one more part for what the children that are followed do not account for.
func (v *visit) childrenChart(subtree []view.Queue, name string) page.Chart {
	whole := v.past(&subtree[0], name)
	rest, times := valuesOf(whole, used), timesOf(whole)
	var parts []page.Series
	for child := range view.Children(subtree) {
		if samples := v.past(&child[0], name); len(samples) == len(times) {
			parts = append(parts, page.Series{Name: child[0].Name(), Values: valuesOf(samples, used)})
			for at, s := range samples {
				rest[at] -= widen(s.Used)
			}
		}
	}
	if slices.Max(rest) > v.Cluster.Capacity[name]/1000 {
		for at := range rest {
			rest[at] = max(rest[at], 0)
		}
		parts = append(parts, page.Series{Name: "(other queues)", Values: rest})
	}
	return page.Stack(page.Title(name), name, times, parts)
}
