package chart

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

var monday = time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)

func spell(n int64) string { return strconv.FormatInt(n, 10) }

func TestWhatIsUnknownIsNotDrawn(t *testing.T) {
	points := []Point{{Value: 10}, {Value: 20}, {Value: 5, State: Unfinished}, {State: Unknown}, {State: Unknown, Before: 40, BeforeLabel: "then"}}
	c := Draw(points, Style{Unit: "Views", Spell: spell})
	if c.Line != "M0 750L0 750L250 500" || c.Open != "M250 500L250 500L500 875" || c.Before != "M1000 0L1000 0" {
		t.Errorf("line %s, dashed %s, faint %s", c.Line, c.Open, c.Before)
	}
	for _, want := range []string{`["Views so far","5"]`, `"y":null,"title":"","rows":[["Views","not yet"],["then","40"]]`} {
		if !strings.Contains(c.Tips, want) {
			t.Errorf("the tips lack %s: %s", want, c.Tips)
		}
	}
}

func TestShortAndEmptyTimelinesAreDrawn(t *testing.T) {
	for count := range 4 {
		c := Draw(make([]Point, count), Style{Spell: spell})
		if drawn := fmt.Sprint(c.Line, c.Levels, c.Ticks, Sparkline(make([]int64, count))); strings.Contains(drawn, "NaN") || c.Tips == "" {
			t.Errorf("%d points: %s", count, drawn)
		}
	}
}

func texts(marks []Mark) string {
	var all []string
	for _, mark := range marks {
		all = append(all, mark.Text)
	}
	return strings.Join(all, ", ")
}

func TestLevelsAreRoundAndHoldTheData(t *testing.T) {
	for _, c := range []struct {
		most    int64
		seconds bool
		want    string
	}{
		{0, false, "0, 1"}, {7, false, "0, 2, 4, 6, 8"}, {9100, false, "0, 2.5k, 5k, 7.5k, 10k"}, {1_200_000, false, "0, 500k, 1M, 1.5M"},
		{50, true, "0s, 20s, 40s, 60s"}, {3 * 3600, true, "0h, 1h, 2h, 3h"},
	} {
		if top, marks := levels(c.most, c.seconds); top < c.most || texts(marks) != c.want {
			t.Errorf("%d: top %d, levels %s, want %s", c.most, top, texts(marks), c.want)
		}
	}
}

func TestTicksFallOnRoundTimes(t *testing.T) {
	for _, c := range []struct {
		step  time.Duration
		count int
		want  string
	}{
		{15 * time.Minute, 96, "00:00, 03:00, 06:00, 09:00, 12:00, 15:00, 18:00, 21:00"},
		{time.Hour, 72, "Mon 4 Jan, Tue 5 Jan, Wed 6 Jan"},
		{24 * time.Hour, 2, "Mon 4 Jan, Tue 5 Jan"},
		{24 * time.Hour, 30, "4 Jan, 11 Jan, 18 Jan, 25 Jan, 1 Feb"},
	} {
		points := make([]Point, c.count)
		for i := range points {
			points[i].Time = monday.Add(time.Duration(i) * c.step)
		}
		if got := texts(Draw(points, Style{Spell: spell}).Ticks); got != c.want {
			t.Errorf("%d of %s: got %s, want %s", c.count, c.step, got, c.want)
		}
	}
}
