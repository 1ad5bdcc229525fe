package rollup

import (
	"slices"
	"testing"
	"time"

	"byline/internal/ledger"
	"byline/internal/model"
)

// The order of a map's keys is random, so this is tried often.
func TestABuildTakesAllOfAnOpenDaysDirt(t *testing.T) {
	now := time.Date(2026, 3, 9, 12, 0, 0, 0, time.UTC)
	today, morning := model.Date(now), ledger.SlotsOf(now.Add(-time.Hour).UnixMilli(), now.Add(-30*time.Minute).UnixMilli())
	calendar, err := model.NewCalendar("UTC")
	if err != nil {
		t.Fatal(err)
	}
	edges := ledger.EdgesAt(now, calendar, ledger.DefaultRetention)
	for others := range model.Day(2000) {
		progress, due := ledger.NewProgress(model.Generation{Timezone: "UTC"}, edges), work{days: []model.Day{today}}
		for day := today - others%20; day < today; day++ {
			progress.Mark(1, ledger.Dirt{Slots: ledger.SlotsOf(calendar.Start(day), calendar.Start(day+1))})
			due.days = append(due.days, day)
		}
		progress.Mark(1, ledger.Dirt{Slots: morning})
		if take(progress, edges, due); !slices.Equal(progress.Building[today].Slots, morning) {
			t.Fatalf("the build took the slots %v, want %v", progress.Building[today].Slots, morning)
		}
	}
}
