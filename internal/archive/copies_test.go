package archive

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"byline/internal/model"
)

// A log that grows is imported over and over. Some of its lines are identical.
func TestRepeatedImportsKeepTheFirstAndTheLatestCopy(t *testing.T) {
	const runs, linesPerRun = 40, 15
	for seed := range uint64(3) {
		random, s, day := rand.New(rand.NewPCG(seed, 2)), newStore(t), model.Runs{{int(someDay), int(someDay)}}
		w, origin := take(t, s), func(run int) string { return fmt.Sprint("log/run", runs-run) }
		var file []model.Event
		for run := range runs {
			for range linesPerRun {
				line := event(midnight+int64(run+random.IntN(3)), 100*random.Uint64N(12), 1)
				line.Line = uint64(len(file) + 1)
				file = append(file, line)
			}
			for i := range file {
				visit := *file[i].Visit
				visit.Source, file[i].Visit = origin(run)+"/file", &visit
			}
			check(t, add(t, w, file...))
			before := read(t, s, 0, 1<<50)
			check(t, w.DropCopies(t.Context(), day))
			if after := read(t, s, 0, 1<<50); len(after) != len(file) || !slices.Equal(before, after) {
				t.Fatalf("run %d: %d events became %d, of %d lines", run, len(before), len(after), len(file))
			}
			if random.IntN(5) == 0 {
				check(t, w.Tidy(t.Context(), day))
			}
		}
		stored, _, err := w.Day(t.Context(), someDay)
		check(t, err)
		var copies int
		for _, block := range stored.Blocks {
			copies += block.Events
		}
		if copies > 3*len(file) {
			t.Errorf("%d lines are stored %d times", len(file), copies)
		}

		undo := func(first, end, want int) {
			t.Helper()
			for run := first; run < end; run++ {
				check(t, w.Exclude(t.Context(), []model.Erasure{{Origin: origin(run)}}))
			}
			if got := len(read(t, s, 0, 1<<50)); got != want {
				t.Errorf("without the runs %d to %d, %d events are left, want %d", first, end-1, got, want)
			}
		}
		if seed == 0 {
			undo(0, runs-1, len(file))
		} else {
			undo(runs-3, runs, len(file)-3*linesPerRun)
		}
	}
}

func TestAnImportThatHoldsNothingIsForgotten(t *testing.T) {
	w := take(t, newStore(t))
	for _, source := range []string{"log/a/1", "log/b/1", "api", "log/c/1"} {
		copied := event(midnight, 1, 1)
		copied.Source = source
		check(t, add(t, w, copied))
	}
	check(t, w.DropCopies(t.Context(), model.Runs{{int(someDay), int(someDay)}}))
	day, _, err := w.Day(t.Context(), someDay)
	if _, listed := day.Origins["log/b"]; err != nil || listed || len(day.Origins) != 3 || len(day.Blocks) != 3 {
		t.Errorf("the day is %+v, %v", day, err)
	}
}
