// Package layout says where documents live and what they hold. Writers and readers share it.
package layout

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"byline/internal/model"
)

// Grain is the length of time that a document covers.
type Grain string

// The grains, finest first, and the searchable list of a site's pages, which has no time.
const (
	Raw   Grain = "raw"
	Slot  Grain = "5min"
	Hour  Grain = "1hour" // speeds up the day that is not sealed yet; lives in the 5-minute indices
	Day   Grain = "1day"
	Pages Grain = "pages"
)

// Period is the part of an index's name that says what it holds, such as "raw-2027.03.15t12".
type Period string

var dateLayouts = map[Grain]string{Raw: "2006.01.02t15", Slot: "2006.01.02", Day: "2006.01"}

// PeriodOf returns the period for a bucket that starts at an instant, on a local day.
func PeriodOf(grain Grain, millis int64, day model.Day) Period {
	start := time.UnixMilli(millis).UTC()
	switch grain {
	case Pages:
		return Period(Pages)
	case Hour:
		grain = Slot
	case Day:
		start = day.UTC()
	}
	return Period(string(grain) + "-" + start.Format(dateLayouts[grain]))
}

// Grain returns Raw, Slot, Day or Pages.
func (p Period) Grain() Grain {
	grain, _, _ := strings.Cut(string(p), "-")
	return Grain(grain)
}

// Span returns the period's half-open range in UTC. A month's is to be read as local dates.
// Pages has none.
func (p Period) Span() (from, to time.Time) {
	grain, date, _ := strings.Cut(string(p), "-")
	from, _ = time.Parse(dateLayouts[Grain(grain)], date) // a Period is made here, or by ParseIndex
	switch Grain(grain) {
	case Raw:
		return from, from.Add(time.Hour)
	case Slot:
		return from, from.AddDate(0, 0, 1)
	case Day:
		return from, from.AddDate(0, 1, 0)
	}
	return time.Time{}, time.Time{}
}

// Index identifies an index within an installation.
type Index struct {
	Version   int
	Namespace string // lower-case letters and digits, never a user's text as typed
	Period    Period
}

// IndexOf returns where a generation keeps a period.
func IndexOf(generation model.Generation, period Period) Index {
	return Index{generation.Version, generation.Namespace, period}
}

// Name returns the index's name, after an installation's prefix.
func (i Index) Name(prefix string) string {
	return prefix + "v" + strconv.Itoa(i.Version) + "_" + i.Namespace + "-" + string(i.Period)
}

// Alias returns the name by which Byline reads and writes one incarnation of the index. An index
// that is created again has another token, so it is never mistaken for the one that was lost.
func (i Index) Alias(prefix, token string) string { return i.Name(prefix) + "_" + token }

// PeriodOfAlias returns the period of an index that Alias named.
func PeriodOfAlias(alias string) Period { return Period(aliasedPeriod.FindStringSubmatch(alias)[1]) }

// StableAlias returns the name, with no version or date, for Kibana and Grafana.
func (i Index) StableAlias(prefix string) string {
	return fmt.Sprintf("%s%s-%s", prefix, i.Namespace, i.Period.Grain())
}

const periodPattern = `(raw-\d{4}\.\d\d\.\d\dt\d\d|5min-\d{4}\.\d\d\.\d\d|1day-\d{4}\.\d\d|pages)`

var (
	indexName     = regexp.MustCompile(`^v([1-9]\d{0,8})_([a-z0-9]+)-` + periodPattern + `$`)
	aliasedPeriod = regexp.MustCompile(periodPattern + `_[^_]+$`)
)

// ParseIndex recognises the names that Name returns for this prefix, and no others.
func ParseIndex(prefix, name string) (Index, bool) {
	rest, ours := strings.CutPrefix(name, prefix)
	parts := indexName.FindStringSubmatch(rest)
	if !ours || parts == nil {
		return Index{}, false
	}
	version, _ := strconv.Atoi(parts[1]) // the pattern allows only digits
	return Index{version, parts[2], Period(parts[3])}, true
}
