package safehttp

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Networks is a flag's list of address ranges.
type Networks []netip.Prefix

// UnmarshalText adds ranges in CIDR notation, or single addresses, separated by commas or spaces.
func (n *Networks) UnmarshalText(text []byte) error {
	for field := range strings.FieldsSeq(strings.ReplaceAll(string(text), ",", " ")) {
		prefix, err := netip.ParsePrefix(field)
		if address, single := netip.ParseAddr(field); single == nil {
			prefix, err = address.Unmap().Prefix(address.Unmap().BitLen())
		}
		if err != nil {
			return fmt.Errorf("%q is neither an address nor a range such as 10.0.0.0/8", field)
		}
		*n = append(*n, prefix)
	}
	return nil
}

// Contain reports whether an address is in any of the networks.
func (n Networks) Contain(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return slices.ContainsFunc(n, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}
