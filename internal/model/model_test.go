package model

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestRunsAreASet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var runs Runs
	var members [80]bool
	for range 2000 {
		first := random.IntN(70)
		last, add := first+random.IntN(8)-1, random.IntN(2) == 0
		before, snapshot := runs, slices.Clone(runs)
		if add {
			runs = runs.With(first, last)
		} else {
			runs = runs.Without(first, last)
		}
		for n := first; n <= last; n++ {
			members[n] = add
		}
		for n, member := range members {
			if runs.Has(n) != member {
				t.Fatalf("%v has %d: want %t", runs, n, member)
			}
		}
		for i := 1; i < len(runs); i++ {
			if runs[i][0] <= runs[i-1][1]+1 {
				t.Fatalf("%v has runs that touch", runs)
			}
		}
		if !slices.Equal(before, snapshot) {
			t.Fatal("a change altered the set that it started from")
		}
	}
}

func TestRunsCombine(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	some := func() (runs Runs) {
		for range random.IntN(8) {
			first := random.IntN(70)
			runs = runs.With(first, first+random.IntN(5))
		}
		return runs
	}
	for range 2000 {
		a, b, first, last, widest := some(), some(), random.IntN(80), random.IntN(80), random.IntN(6)
		var union, between, bridged Runs
		for n, previous := 0, -100; n < 80; n++ {
			if a.Has(n) || b.Has(n) {
				union = union.With(n, n)
			}
			if a.Has(n) && n >= first && n <= last {
				between = between.With(n, n)
			}
			if a.Has(n) {
				if bridged = bridged.With(n, n); n-previous-1 <= widest {
					bridged = bridged.With(previous, n)
				}
				previous = n
			}
		}
		if !slices.Equal(a.Union(b), union) || !slices.Equal(a.Between(first, last), between) || !slices.Equal(a.Bridged(widest), bridged) {
			t.Fatalf("%v: with %v, from %d to %d, or bridged by %d", a, b, first, last, widest)
		}
	}
}

func TestRunsCanBeCutWithNoBound(t *testing.T) {
	if got := (Runs{{1, 3}, {7, 9}}).Without(math.MinInt, 2).Without(8, math.MaxInt); !slices.Equal(got, Runs{{3, 3}, {7, 7}}) {
		t.Fatalf("got %v", got)
	}
}

func TestDaysTileTimeInEveryKindOfZone(t *testing.T) {
	// Clocks that skip midnight, repeat it, move by half an hour, and skip a whole date.
	for _, zone := range []string{"UTC", "Asia/Kathmandu", "America/Sao_Paulo", "America/Havana", "Australia/Lord_Howe", "Pacific/Apia"} {
		calendar, err := NewCalendar(zone)
		if err != nil {
			t.Fatal(err)
		}
		first := Date(time.Date(2011, 1, 1, 0, 0, 0, 0, time.UTC))
		for day := first; day < first+730; day++ {
			start, end := calendar.Start(day), calendar.Start(day+1)
			if start == end && zone == "Pacific/Apia" && day.String() == "2011-12-30" {
				continue
			}
			hours := (end - start) / HourMillis
			if hours < 23 || hours > 25 || Date(calendar.Time(start)) != day || calendar.DayOf(start) != day || calendar.DayOf(end-1) != day {
				t.Fatalf("%s: %s runs from %s to %s", zone, day, calendar.Time(start), calendar.Time(end))
			}
		}
	}
}
