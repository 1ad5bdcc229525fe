package kafkalog

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// Reads, evictions, failed and finished batches are interleaved at random.
func TestTheBufferGivesEachSiteItsRecordsOnceWithinItsLimit(t *testing.T) {
	const limit = 10 * recordOverhead
	ended, cancel := context.WithCancel(t.Context())
	cancel() // so that add never waits
	for seed := range uint64(50) {
		random, b := rand.New(rand.NewPCG(seed, 0)), newBuffer(0, limit)
		var partition []string // the site at each offset
		waiting, offered, rereads := map[string][]string{}, map[string]int{}, 0
		for range 500 {
			site := fmt.Sprint(random.IntN(1 + random.IntN(4)))
			switch offset := int64(len(partition)); random.IntN(8) {
			case 0:
				values, err := b.peek(site, func(missing gap) (records []record, _ error) {
					rereads++
					for at := missing.from.Offset; at < missing.to && len(records) < 5; at++ {
						if partition[at] == site {
							records = append(records, record{mark{Offset: at}, fmt.Append(nil, at)})
						}
					}
					return records, nil
				})
				want := waiting[site]
				if offered[site] = len(values); err != nil || len(values) > len(want) || len(values) == 0 && len(want) > 0 ||
					!slices.EqualFunc(values, want[:len(values)], func(a []byte, b string) bool { return string(a) == b }) {
					t.Fatalf("seed %d: got %q while %q wait, %v", seed, values, want, err)
				}
			case 1:
				if offered[site] > 0 {
					b.done(site)
					waiting[site], offered[site] = waiting[site][offered[site]:], 0
				}
			default:
				if !b.add(ended, site, record{mark{Offset: offset}, fmt.Append(nil, offset)}) {
					t.Fatalf("seed %d: a few sites stalled their partition", seed)
				}
				partition, waiting[site] = append(partition, site), append(waiting[site], fmt.Sprint(offset))
			}
			done := b.progress().position().progress().doneBefore(site)
			if b.size > limit+2*recordOverhead || len(waiting[site]) == 0 && done != int64(len(partition)) ||
				slices.ContainsFunc(waiting[site], func(offset string) bool { return done > 0 && offset == fmt.Sprint(done-1) }) {
				t.Fatalf("seed %d: %d bytes are held, and site %s is done before %d while %q wait", seed, b.size, site, done, waiting[site])
			}
		}
		if rereads == 0 {
			t.Fatalf("seed %d evicted nothing", seed)
		}
	}
}
