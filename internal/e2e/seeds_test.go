package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

var (
	seeds        = flag.String("seeds", "1", "the seed of the random tests, or a range such as 1-50")
	thoroughness = flag.Int("thoroughness", 1, "multiplies the number of questions in the model test")
)

func eachSeed(t *testing.T, test func(*testing.T, dice)) {
	from, to, isRange := strings.Cut(*seeds, "-")
	if !isRange {
		to = from
	}
	for seed, last := must(strconv.ParseUint(from, 10, 64))(t), must(strconv.ParseUint(to, 10, 64))(t); seed <= last; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, newDice(seed)) })
	}
}

type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 0))} }

func (d dice) chance(p float64) bool { return d.Float64() < p }

// skewed returns a number below n, mostly a small one.
func (d dice) skewed(n int) int { return d.IntN(1 + d.IntN(1+d.IntN(n))) }

func pick[T any](d dice, list ...T) T { return list[d.IntN(len(list))] }

func favour[T any](d dice, list ...T) T { return list[d.skewed(len(list))] }

// some returns from 1 to most different items.
func some[T any](d dice, most int, list ...T) (chosen []T) {
	for _, i := range d.Perm(len(list))[:1+d.IntN(min(most, len(list)))] {
		chosen = append(chosen, list[i])
	}
	return chosen
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}
