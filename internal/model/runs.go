package model

import (
	"cmp"
	"iter"
	"slices"
)

// Runs is a set of integers kept as sorted, inclusive runs, which is small for days and slots.
type Runs [][2]int

// Has reports whether n is in the set.
func (r Runs) Has(n int) bool { return r.Overlaps(n, n) }

// Overlaps reports whether any of first to last is in the set.
func (r Runs) Overlaps(first, last int) bool {
	at := r.firstEndingFrom(first)
	return first <= last && at < len(r) && r[at][0] <= last
}

// With returns the set plus first to last. It leaves r as it is.
func (r Runs) With(first, last int) Runs {
	if first > last {
		return r
	}
	from := r.firstEndingFrom(first - 1)
	if from < len(r) && r[from][0] <= first && r[from][1] >= last {
		return r
	}
	to := from
	for ; to < len(r) && r[to][0] <= last+1; to++ {
		first, last = min(first, r[to][0]), max(last, r[to][1])
	}
	return slices.Concat(r[:from], Runs{{first, last}}, r[to:])
}

// Without returns the set less first to last. It leaves r as it is.
func (r Runs) Without(first, last int) Runs {
	if !r.Overlaps(first, last) {
		return r
	}
	var kept Runs
	for _, run := range r {
		if run[0] < first {
			kept = append(kept, [2]int{run[0], min(run[1], first-1)})
		}
		if run[1] > last {
			kept = append(kept, [2]int{max(run[0], last+1), run[1]})
		}
	}
	return kept
}

// Union returns what is in either set.
func (r Runs) Union(other Runs) Runs {
	switch {
	case len(other) == 0:
		return r
	case len(other) == 1:
		return r.With(other[0][0], other[0][1])
	}
	both := slices.Concat(r, other)
	slices.SortFunc(both, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	return both.Bridged(0)
}

// Bridged returns the set with its gaps of up to some width filled.
func (r Runs) Bridged(widest int) (joined Runs) {
	for _, run := range r {
		if last := len(joined) - 1; last >= 0 && run[0]-1-widest <= joined[last][1] {
			joined[last][1] = max(joined[last][1], run[1])
		} else {
			joined = append(joined, run)
		}
	}
	return joined
}

// Between returns the members from first to last.
func (r Runs) Between(first, last int) (kept Runs) {
	for _, run := range r[r.firstEndingFrom(first):] {
		if run[0] > last || first > last {
			break
		}
		kept = append(kept, [2]int{max(run[0], first), min(run[1], last)})
	}
	return kept
}

// All yields the members in order.
func (r Runs) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, run := range r {
			for n := run[0]; n <= run[1]; n++ {
				if !yield(n) {
					return
				}
			}
		}
	}
}

// Len counts the members.
func (r Runs) Len() (n int) {
	for _, run := range r {
		n += run[1] - run[0] + 1
	}
	return n
}

func (r Runs) firstEndingFrom(n int) int {
	at, _ := slices.BinarySearchFunc(r, n, func(run [2]int, n int) int { return cmp.Compare(run[1], n) })
	return at
}
