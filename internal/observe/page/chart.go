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
	// maxStacked is how many series have a tone of their own.
	maxStacked = 7
	gridLines  = 4
	// timeLabels is as many times of day as have room below a chart.
	timeLabels = 3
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
	// Values has a value for each time. A negative value is a gap.
	Values []float64
	// Mean is for an averaged chart, whose times need not all stand for the same length of time.
	Mean   float64
	Filled bool
}

// Stack returns a chart of some parts. They keep their order, and the smallest are joined if there are many.
func Stack(title, resourceName string, times []string, parts []Series) Chart {
	peak := func(s Series) float64 { return slices.Max(append([]float64{0}, s.Values...)) }
	byPeak := func(a, b Series) int { return cmp.Compare(peak(b), peak(a)) }
	largest := slices.SortedStableFunc(slices.Values(parts), byPeak)
	largest = largest[:min(len(largest), maxStacked)]
	c := Chart{Title: title, Resource: resourceName, Times: times, Stacked: true}
	others := Series{Name: "others", Tone: "others", Values: make([]float64, len(times)), Filled: true}
	for i, part := range parts {
		if len(parts) > maxStacked {
			i = len(c.Series)
		}
		if peak(part) > 0 && slices.ContainsFunc(largest, func(s Series) bool { return s.Name == part.Name }) {
			part.Tone = fmt.Sprint("tone", i)
			part.Filled = true
			c.Series = append(c.Series, part)
			continue
		}
		for at, value := range part.Values {
			others.Values[at] += value
		}
		others.Mean += part.Mean
	}
	if len(c.Series) == 0 {
		others.Name = "total"
	}
	if peak(others) > 0 || len(c.Series) == 0 {
		c.Series = append(c.Series, others)
	}
	return c
}

// The library knows colours only as numbers. So each series is drawn in a colour that stands for its index, and that
// colour is then replaced by the series's tone, which follows the theme.
var indexColour = regexp.MustCompile(`(fill|stroke):rgba?\(1,2,(\d+)[^)]*\)`)

func colourOf(index int) charts.Color {
	return charts.Color{R: 1, G: 2, B: uint8(index), A: math.MaxUint8}
}

// SVG has no text of a user's: names are in the legend, which the template writes.
func (c Chart) SVG() (template.HTML, error) {
	painter := charts.NewPainter(charts.PainterOptions{
		OutputFormat: charts.ChartOutputSVG, Width: chartWidth, Height: chartHeight,
	})
	if err := painter.LineChart(c.option()); err != nil {
		return "", err
	}
	svg, err := painter.Bytes()
	// The axes and the grid have the index after the last series.
	series := append(slices.Clone(c.Series), Series{Tone: "rule"})
	return template.HTML(indexColour.ReplaceAllStringFunc(string(svg), func(colour string) string {
		match := indexColour.FindStringSubmatch(colour)
		index, _ := strconv.Atoi(match[2])
		if match[1] == "stroke" || series[index].Filled {
			return match[1] + ":var(--" + series[index].Tone + ")"
		}
		return "fill:none"
	})), err
}

func (c Chart) option() charts.LineChartOption {
	palette := charts.ThemeOption{
		BackgroundColor:    charts.ColorTransparent,
		TextColor:          charts.ColorBlack,
		AxisSplitLineColor: colourOf(len(c.Series)),
		AxisStrokeColor:    colourOf(len(c.Series)),
	}
	var values [][]float64
	for i, s := range c.Series {
		palette.SeriesColors = append(palette.SeriesColors, colourOf(i))
		values = append(values, slices.Clone(s.Values))
		for at, value := range s.Values {
			if value < 0 {
				values[i][at] = charts.GetNullValue()
			}
		}
	}
	font := charts.FontStyle{FontSize: 11}
	option := charts.NewLineChartOptionWithData(values)
	option.Theme = charts.MakeTheme(palette)
	option.Padding = charts.NewBox(2, 10, 6, 2)
	option.LineStrokeWidth = 1.6
	option.StackSeries = &c.Stacked
	option.FillArea = new(true)
	option.Symbol.Shape = charts.SymbolNone
	option.XAxis = charts.XAxisOption{
		Labels: c.Times, LabelCount: min(len(c.Times), timeLabels), LabelFontStyle: font, BoundaryGap: new(false),
	}
	option.YAxis = []charts.YAxisOption{
		{Min: new(0.0), Max: new(c.top()), LabelCount: gridLines + 1, LabelFontStyle: font, ValueFormatter: c.format},
	}
	return option
}

func (c Chart) format(value float64) string {
	if value < 0 {
		return "none"
	}
	return rough.Amount(c.Resource, value)
}

// top returns the end of an axis whose grid lines are at round amounts. Round amounts of bytes are powers of two.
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
	step := max(peak/gridLines, 1)
	// A part of a core or a device would otherwise lie flat on the axis.
	if peak >= 0.01 && peak < 1 && !resource.IsBytes(c.Resource) {
		step = peak / gridLines
	}
	base, multiples := 10.0, []float64{1, 2, 3, 4, 5, 6, 8, 10}
	if resource.IsBytes(c.Resource) {
		base, multiples = 2, []float64{1, 1.5, 2}
	}
	unit := math.Pow(base, math.Floor(math.Log(step)/math.Log(base)))
	for _, multiple := range multiples {
		if multiple*unit >= step {
			return gridLines * unit * multiple
		}
	}
	return gridLines * unit * base
}

// AtRest returns what the legend shows of a series.
func (c Chart) AtRest(s Series) string {
	if !c.Averaged {
		return c.format(s.Values[len(s.Values)-1])
	}
	return rough.Mean(c.Resource, s.Mean)
}

// Readout returns JSON for the script that follows the pointer: for each time, its label and then the values.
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
