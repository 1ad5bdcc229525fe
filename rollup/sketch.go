package rollup

import (
	"math"
	"math/bits"
	"slices"
)

// What the engine's HyperLogLog++ does at layout.PrecisionThreshold.
const (
	registerBits = 14
	registers    = 1 << registerBits
	// Up to mostSparse, it keeps the first sparseBits of each hash.
	sparseBits, mostSparse = 25, 3 * registers / 16
	// Between these it corrects its count by tables of its own.
	mostByEmptyRegisters, mostCorrected = 11_500, 5 * registers
)

// engineHash is how the engine hashes a long before it counts it.
func engineHash(id int64) uint64 {
	h := uint64(id)
	h = (h ^ h>>32) * 0x4cd6944c5cc20b6d
	h = (h ^ h>>29) * 0xfc12c5b19d3259e9
	return h ^ h>>32
}

// winners returns the least hash that falls in each register, or noWinner.
func winners(ids []int64) []uint64 {
	least := slices.Repeat([]uint64{noWinner}, registers)
	for _, id := range ids {
		hash := engineHash(id)
		least[registerOf(hash)] = min(least[registerOf(hash)], hash)
	}
	return least
}

const noWinner = math.MaxUint64

func registerOf(hash uint64) uint64 { return hash >> (64 - registerBits) }

// runLength is the place of the first bit that is set after a prefix.
func runLength(hash uint64, prefixBits int) int {
	return 1 + min(bits.LeadingZeros64(hash<<prefixBits), 64-prefixBits)
}

// estimate returns the count that the engine gives for distinct ids, or 0 where only the engine knows it.
func estimate(ids []int64) int64 {
	if len(ids) <= 2*mostSparse {
		if count := sparseCount(ids); count <= mostSparse {
			return int64(count)
		}
	}
	var empty, inverses float64
	for _, hash := range winners(ids) {
		if hash == noWinner {
			empty, inverses = empty+1, inverses+1
		} else {
			inverses += math.Ldexp(1, -runLength(hash, registerBits))
		}
	}
	if count := math.Round(registers * math.Log(registers/empty)); count <= mostByEmptyRegisters {
		return int64(count)
	}
	if count := 0.7213 / (1 + 1.079/registers) * registers * registers / inverses; count > mostCorrected {
		return int64(math.Round(count))
	}
	return 0
}

func sparseCount(ids []int64) int {
	kept := make([]uint32, len(ids))
	for i, id := range ids {
		hash := engineHash(id)
		// A prefix that does not show its register's run length is kept with it.
		if kept[i] = uint32(hash>>(64-sparseBits)) << 6; runLength(hash, registerBits) > sparseBits-registerBits {
			kept[i] |= uint32(runLength(hash, sparseBits))
		}
	}
	slices.Sort(kept)
	return len(slices.Compact(kept))
}
