package page

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-analyze/charts"

	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/resource"
)

const (
	chartWidth, chartHeight = 420, 170
	// mostStacked is how many series have a tone of their own.
	mostStacked = 7
	gridLines   = 4
)

// Chart is one resource over time. The template "chart" draws it.
type Chart struct {
	Title, Resource string
	Times           []string
	Series          []Series
	Stacked         bool
	// Averaged has the legend show means while no time is pointed at, and not the latest values.
	Averaged bool
}

// Series is one line, or one layer of a stack.
type Series struct {
	Name string
	// Tone is the name of a colour in the style sheet.
	Tone string
	// Values has one for each time. A negative one is a gap.
	Values []float64
	Filled bool
}

// Stack returns a chart of some parts. They keep their order, and the smallest are joined if there are many.
func Stack(title, resourceName string, times []string, parts []Series) Chart {
	peak := func(s Series) float64 { return slices.Max(append([]float64{0}, s.Values...)) }
	largest := slices.SortedStableFunc(slices.Values(parts), func(a, b Series) int { return cmp.Compare(peak(b), peak(a)) })
	largest = largest[:min(len(largest), mostStacked)]
	c, others := Chart{Title: title, Resource: resourceName, Times: times, Stacked: true}, Series{"others", "others", make([]float64, len(times)), true}
	for i, part := range parts {
		if len(parts) > mostStacked {
			i = len(c.Series)
		}
		if peak(part) > 0 && slices.ContainsFunc(largest, func(s Series) bool { return s.Name == part.Name }) {
			part.Tone, part.Filled = fmt.Sprint("tone", i), true
			c.Series = append(c.Series, part)
			continue
		}
		for at, value := range part.Values {
			others.Values[at] += value
		}
	}
	if peak(others) > 0 || len(c.Series) == 0 {
		c.Series = append(c.Series, others)
	}
	return c
}

// The library knows colours only as numbers. So each series is drawn in a colour that stands for its place, and that is
// then replaced by its tone, which follows the theme.
var placeColour = regexp.MustCompile(`(fill|stroke):rgba?\(1,2,(\d+)[^)]*\)`)

// SVG has no text of a user's: names are in the legend, which the template writes.
func (c Chart) SVG() (template.HTML, error) {
	series := append(slices.Clone(c.Series), Series{Tone: "rule"})
	palette := charts.ThemeOption{BackgroundColor: charts.ColorTransparent, TextColor: charts.ColorBlack}
	var values [][]float64
	for i, s := range series {
		palette.SeriesColors = append(palette.SeriesColors, charts.Color{R: 1, G: 2, B: uint8(i), A: math.MaxUint8})
		values = append(values, slices.Clone(s.Values))
		for at, value := range s.Values {
			if value < 0 {
				values[i][at] = charts.GetNullValue()
			}
		}
	}
	palette.AxisSplitLineColor, palette.AxisStrokeColor = palette.SeriesColors[len(c.Series)], palette.SeriesColors[len(c.Series)]
	font := charts.FontStyle{FontSize: 11}
	option := charts.NewLineChartOptionWithData(values[:len(c.Series)])
	option.Theme, option.Padding, option.LineStrokeWidth = charts.MakeTheme(palette), charts.NewBox(2, 10, 6, 2), 1.6
	option.StackSeries, option.FillArea, option.Symbol.Shape = &c.Stacked, new(true), charts.SymbolNone
	option.XAxis = charts.XAxisOption{Labels: c.Times, LabelCount: min(len(c.Times), 4), LabelFontStyle: font, BoundaryGap: new(false)}
	option.YAxis = []charts.YAxisOption{{Min: new(0.0), Max: new(c.top()), LabelCount: gridLines + 1, LabelFontStyle: font, ValueFormatter: c.format}}
	painter := charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: chartWidth, Height: chartHeight})
	if err := painter.LineChart(option); err != nil {
		return "", err
	}
	svg, err := painter.Bytes()
	return template.HTML(placeColour.ReplaceAllStringFunc(string(svg), func(colour string) string {
		match := placeColour.FindStringSubmatch(colour)
		if place, _ := strconv.Atoi(match[2]); match[1] == "stroke" || series[place].Filled {
			return match[1] + ":var(--" + series[place].Tone + ")"
		}
		return "fill:none"
	})), err
}

func (c Chart) format(value float64) string {
	if value < 0 {
		return "none"
	}
	return rough.Amount(c.Resource, value)
}

// top returns the end of an axis whose grid lines are at round amounts. Those of bytes are powers of two.
func (c Chart) top() float64 {
	var peak float64
	for at := range c.Times {
		sum := 0.0
		for _, s := range c.Series {
			if !c.Stacked {
				sum = 0
			}
			sum += s.Values[at]
			peak = max(peak, sum)
		}
	}
	step, base, multiples := max(peak/gridLines, 1), 10.0, []float64{1, 2, 3, 4, 5, 6, 8, 10}
	if resource.IsBytes(c.Resource) {
		base, multiples = 2, []float64{1, 1.5, 2}
	}
	unit := math.Pow(base, math.Floor(math.Log(step)/math.Log(base)))
	i := slices.IndexFunc(multiples, func(multiple float64) bool { return multiple*unit >= step })
	return gridLines * unit * multiples[(i+len(multiples))%len(multiples)]
}

// AtRest returns what the legend shows of a series.
func (c Chart) AtRest(s Series) string {
	if !c.Averaged {
		return c.format(s.Values[len(s.Values)-1])
	}
	sum := 0.0
	for _, value := range s.Values {
		sum += value
	}
	return c.format(sum / float64(len(s.Values)))
}

// Readout returns JSON for the script that follows the pointer: for each time, its label and then each series's value.
func (c Chart) Readout() (string, error) {
	rows := make([][]string, len(c.Times))
	for at, label := range c.Times {
		rows[at] = []string{label}
		for _, s := range c.Series {
			rows[at] = append(rows[at], c.format(s.Values[at]))
		}
	}
	text, err := json.Marshal(rows)
	return string(text), err
}
