package model

import "iter"

// Stretches cuts a list wherever an item is not like the first of its stretch.
func Stretches[T any](list []T, alike func(first, other *T) bool) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for len(list) > 0 {
			end := 1
			for end < len(list) && alike(&list[0], &list[end]) {
				end++
			}
			if !yield(list[:end]) {
				return
			}
			list = list[end:]
		}
	}
}
