package public

import (
	"cmp"
	"hash/maphash"
	"net/netip"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"byline/internal/safehttp"
)

const (
	// A reader sends an event every ten seconds, and a few hundred when a browser restores its tabs.
	readerRate  = 2
	readerBurst = 300
	// That makes 10,000 people reading at once behind one address.
	defaultAddressRate = 1000
	// A push notification brings them all in the same minute.
	addressBurstSecs = 60
)

var seed = maphash.MakeSeed()

// keyOf stands for some texts in a memory, at a fixed size.
func keyOf(a, b, c string) uint64 { return maphash.Comparable(seed, [...]string{a, b, c}) }

// limits holds a tight budget for each reader, and a loose one for each address, which many may share.
type limits struct {
	addressRate        int
	readers, addresses *lru.Cache[uint64, *rate.Limiter]
}

func newLimits(addressRate int) *limits {
	return &limits{cmp.Or(max(0, addressRate), defaultAddressRate), newMemory[*rate.Limiter](), newMemory[*rate.Limiter]()}
}

// allow charges an event to its address and, if it is the first of a request, to its reader.
func (l *limits) allow(siteID string, address netip.Addr, visitor string, first bool) bool {
	network := address
	if address.Is6() { // one household has a whole /64
		network = netip.PrefixFrom(address, 64).Masked().Addr()
	}
	from := string(network.AsSlice())
	if visitor != "" {
		// A reader's budget is its own at each address, so that nobody can spend another's.
		if first && !spend(l.readers, keyOf(siteID, from, visitor), readerRate, readerBurst) {
			return false
		}
		if !safehttp.Public(address) { // a proxy that was not named, with the whole audience behind it
			return true
		}
	}
	return spend(l.addresses, keyOf(siteID, from, ""), l.addressRate, l.addressRate*addressBurstSecs)
}

func spend(budgets *lru.Cache[uint64, *rate.Limiter], key uint64, perSecond, burst int) bool {
	budget, known := budgets.Get(key)
	if !known {
		budget = rate.NewLimiter(rate.Limit(perSecond), burst)
		budgets.Add(key, budget)
	}
	return budget.Allow()
}
