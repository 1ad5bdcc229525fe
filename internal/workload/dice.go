package workload

import (
	"math"
	"math/bits"
)

// dice is SplitMix64. Unlike math/rand's sources it costs nothing to seed, which happens for every
// minute and article.
type dice uint64

func newDice(parts ...uint64) dice {
	var d dice
	for _, part := range parts {
		d ^= dice(part)
		d = dice(d.next())
	}
	return d
}

func (d *dice) next() uint64 {
	*d += 0x9e3779b97f4a7c15
	z := uint64(*d)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (d *dice) float() float64 { return float64(d.next()>>11) / (1 << 53) }

func (d *dice) chance(p float64) bool { return d.float() < p }

func (d *dice) below(n int) int {
	high, _ := bits.Mul64(d.next(), uint64(n))
	return int(high)
}

func (d *dice) exponential(mean float64) float64 { return -mean * math.Log(1-d.float()) }

// geometric returns a count with the given mean, before it is cut to most.
func (d *dice) geometric(mean float64, most int) (n int) {
	for n < most && d.chance(mean/(mean+1)) {
		n++
	}
	return n
}

// zipf returns a rank below n, with odds that fall as (rank+head)^-skew.
func (d *dice) zipf(n int, skew, head float64) int {
	ratio, u := (float64(n)+head)/head, d.float()
	growth := math.Exp(u * math.Log(ratio))
	if skew != 1 {
		growth = math.Pow(1+u*(math.Pow(ratio, 1-skew)-1), 1/(1-skew))
	}
	return min(n-1, int(head*(growth-1)))
}

func pick[T any](d *dice, list []T) T { return list[d.below(len(list))] }

// favour picks from a list whose first entries are the most common.
func favour[T any](d *dice, list []T) T { return list[d.zipf(len(list), 1, 0.5)] }
