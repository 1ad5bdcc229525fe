// Package chart lays out timelines as SVG paths. They fill a square of Size, which the page stretches.
package chart

import (
	"encoding/json"
	"math"
	"strconv"
	"time"
)

// Size is the width and height of the square. Labels and tips are placed in percent.
const Size = 1000

const (
	minLinePoints = 3 // fewer make no line
	minSparkBars  = 12
	minSparkScale = 5 // so that a single view is no spike
)

// State says how much is known of a bucket.
type State uint8

// An unknown bucket is in the future, or not counted yet. It is left blank, never drawn as zero.
const (
	Whole State = iota
	Unfinished
	Unknown
)

// Point is one bucket.
type Point struct {
	Time  time.Time
	Label string
	Value int64
	State State
	// Before is the same bucket of the period of comparison, if BeforeLabel is set.
	Before      int64
	BeforeLabel string
}

// Style says how to draw points.
type Style struct {
	// Label names the chart, and Unit what it counts.
	Label, Unit string
	Bars        bool
	// Seconds is true if the values are lengths of time.
	Seconds bool
	Spell   func(int64) string
}

// Mark is a label on an axis.
type Mark struct {
	At   float64 // from the left, or from the top
	Text string
}

// Chart is ready for a template.
type Chart struct {
	Style
	// The paths. Open is the unfinished part, and Before the period of comparison.
	Area, Line, Open, Before string
	Levels, Ticks            []Mark
	// Tips is a JSON array of Tip.
	Tips string
}

// Tip is what a tooltip says of a point. Y is nil where nothing is drawn.
type Tip struct {
	X     float64     `json:"x"`
	Y     *float64    `json:"y"`
	Title string      `json:"title"`
	Rows  [][2]string `json:"rows"`
}

// Draw lays points out.
func Draw(points []Point, style Style) *Chart {
	c := &Chart{Style: style}
	c.Bars = c.Bars || len(points) < minLinePoints
	var most int64
	for _, point := range points {
		most = max(most, point.Value, point.Before)
	}
	var top int64
	top, c.Levels = levels(most, style.Seconds)
	x := func(i int) float64 {
		if c.Bars {
			return Size * (float64(i) + 0.5) / float64(len(points))
		}
		return Size * float64(i) / float64(len(points)-1)
	}
	y := func(value int64) float64 { return Size - Size*float64(value)/float64(top) }

	var whole, open, before path
	tips := make([]Tip, len(points))
	for i, point := range points {
		half := 0.38 * Size / float64(len(points))
		switch {
		case point.State == Unknown:
		case c.Bars && point.State == Whole:
			whole.bar(x(i)-half, x(i)+half, y(point.Value))
		case c.Bars:
			open.bar(x(i)-half, x(i)+half, y(point.Value))
		case point.State == Whole:
			whole.to(x(i), y(point.Value))
		default:
			if len(open) == 0 && i > 0 {
				open.to(x(i-1), y(points[i-1].Value))
			}
			open.to(x(i), y(point.Value))
		}
		switch {
		case point.BeforeLabel == "":
		case c.Bars:
			before.add('M', x(i)-half, y(point.Before))
			before.to(x(i)+half, y(point.Before))
		default:
			before.to(x(i), y(point.Before))
		}
		tips[i] = tip(point, style, percent(x(i)), percent(y(point.Value)))
	}
	c.Line, c.Open, c.Before = string(whole), string(open), string(before)
	if !c.Bars {
		c.Area = whole.area()
	}
	c.Ticks = ticks(points, func(i int) float64 { return percent(x(i)) })
	encoded, _ := json.Marshal(tips) // it holds only text and finite numbers
	c.Tips = string(encoded)
	return c
}

func tip(point Point, style Style, x, y float64) Tip {
	t := Tip{X: x, Y: &y, Title: point.Label, Rows: [][2]string{{style.Unit, style.Spell(point.Value)}}}
	switch point.State {
	case Unfinished:
		t.Rows[0][0] += " so far"
	case Unknown:
		t.Y, t.Rows[0][1] = nil, "not yet"
	}
	if point.BeforeLabel != "" {
		t.Rows = append(t.Rows, [2]string{point.BeforeLabel, style.Spell(point.Before)})
	}
	return t
}

// Spark is a bar chart too small for axes. Open is its last bucket, which is unfinished.
type Spark struct{ Bars, Open string }

// Sparkline draws values on a scale of their own.
func Sparkline(values []int64) Spark {
	most := int64(minSparkScale)
	for _, value := range values {
		most = max(most, value)
	}
	var whole, open path
	width := Size / float64(max(minSparkBars, len(values)))
	for i, value := range values {
		bars, left := &whole, Size-width*float64(len(values)-i)
		if i == len(values)-1 {
			bars = &open
		}
		const stub = Size / 30 // an empty bucket still shows the baseline
		bars.bar(left+width/4, left+width, Size-max(stub, Size*float64(value)/float64(most)))
	}
	return Spark{string(whole), string(open)}
}

func percent(coordinate float64) float64 { return math.Round(1e4*coordinate/Size) / 100 }

type path []byte

func (p *path) add(command byte, x, y float64) {
	*p = strconv.AppendFloat(append(*p, command), math.Round(10*x)/10, 'f', -1, 64)
	*p = strconv.AppendFloat(append(*p, ' '), math.Round(y), 'f', -1, 64)
}

func (p *path) to(x, y float64) {
	if len(*p) == 0 {
		p.add('M', x, y) // and a line of no length, which shows a lone point as a dot
	}
	p.add('L', x, y)
}

func (p *path) bar(left, right, top float64) {
	p.add('M', left, Size)
	p.add('L', left, top)
	p.add('L', right, top)
	p.add('L', right, Size)
}

// area closes a line that begins at the left edge.
func (p path) area() string {
	if len(p) == 0 {
		return ""
	}
	return string(p) + "V" + strconv.Itoa(Size) + "H0Z"
}
