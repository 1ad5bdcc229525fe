// Package tiering keeps each index where its age says it belongs, and no longer than its retention.
// A survey of the cluster and the policy go into a pure planner, and an applier carries out its steps.
package tiering

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"byline/internal/catalog"
	"byline/internal/layout"
	"byline/internal/ledger"
	"byline/internal/model"
)

// Tier is a class of nodes: the value of their attribute "tier".
type Tier string

// The tiers.
const (
	Raw  Tier = "raw"
	Hot  Tier = "hot"
	Warm Tier = "warm"
	Cold Tier = "cold"
)

// Tiers lists them, from the newest data to the oldest.
var Tiers = []Tier{Raw, Hot, Warm, Cold}

const (
	day   = 24 * time.Hour
	never = time.Duration(math.MaxInt64)

	// AutoReplicas is one replica if the index's tier has a second node, and else none.
	AutoReplicas = -1
	maxReplicas  = 5
	// Each hour of raw documents and each day of 5-minute ones costs a shard, of a node's 1,000.
	maxKeepRaw   = 14 * day
	maxKeepSlots = 400 * day
	maxAge       = 100 * 365 * day

	// A month's last day is sealed this long after the month ends in UTC, in the westernmost zone.
	lastZoneLag = 13 * time.Hour
)

// Policy says where indices live and for how long. An index's age counts from the end of its period.
type Policy struct {
	Keep         ledger.Retention
	Slots, Daily Cooling
	Replicas     int
}

// Cooling holds the ages at which an index leaves the hot tier, and then the warm one.
type Cooling struct{ Warm, Cold time.Duration }

// DefaultPolicy holds wherever no setting says otherwise.
var DefaultPolicy = Policy{
	Keep:     ledger.DefaultRetention,
	Slots:    Cooling{Warm: 7 * day, Cold: never},
	Daily:    Cooling{Warm: 0, Cold: 90 * day},
	Replicas: AutoReplicas,
}

// ageOf is negative until the period is over. The list of pages never is.
func ageOf(period layout.Period, now time.Time) time.Duration {
	_, end := period.Span()
	switch period.Grain() {
	case layout.Pages:
		return -never
	case layout.Day:
		end = end.Add(lastZoneLag)
	}
	return now.Sub(end)
}

// TierOf returns where a period's index belongs.
func (p Policy) TierOf(period layout.Period, now time.Time) Tier {
	cooling := p.Daily
	switch period.Grain() {
	case layout.Raw:
		return Raw
	case layout.Slot:
		cooling = p.Slots
	}
	switch age := ageOf(period, now); {
	case age >= cooling.Cold:
		return Cold
	case age >= cooling.Warm:
		return Warm
	}
	return Hot
}

func (p Policy) retentionOf(grain layout.Grain) time.Duration {
	switch grain {
	case layout.Raw:
		return p.Keep.Raw
	case layout.Slot:
		return p.Keep.Slots
	}
	return never
}

// Settings are changes to a policy as users spell them, such as "raw.keep": "72h".
type Settings map[string]string

// Inherit is the value that takes a setting back.
const Inherit = "default"

// overrides are by customer id, with the installation's own under everyone.
const overrides catalog.Table[Settings] = "policy"

const everyone = "*"

func (p *Policy) ages() map[string]*time.Duration {
	return map[string]*time.Duration{
		"raw.keep": &p.Keep.Raw, "5min.keep": &p.Keep.Slots,
		"5min.warm": &p.Slots.Warm, "5min.cold": &p.Slots.Cold,
		"1day.warm": &p.Daily.Warm, "1day.cold": &p.Daily.Cold,
	}
}

// Settings spells out the whole policy.
func (p Policy) Settings() Settings {
	settings := Settings{"replicas": strconv.Itoa(p.Replicas)}
	if p.Replicas == AutoReplicas {
		settings["replicas"] = "auto"
	}
	for name, age := range p.ages() {
		settings[name] = spellAge(*age)
	}
	return settings
}

func (p *Policy) set(name, value string) (err error) {
	switch {
	case name != "replicas":
		*p.ages()[name], err = parseAge(name, value)
	case value == "auto":
		p.Replicas = AutoReplicas
	default:
		if p.Replicas, err = strconv.Atoi(value); err != nil || p.Replicas < 0 || p.Replicas > maxReplicas {
			err = model.Errorf(model.Invalid, "replicas is %q: use auto, or 0 to %d", value, maxReplicas)
		}
	}
	return err
}

func (p Policy) check() error {
	switch {
	case p.Keep.Raw < time.Hour || p.Keep.Raw > maxKeepRaw:
		return model.Errorf(model.Invalid, "raw.keep must be from 1h to %s, since each hour costs a shard", spellAge(maxKeepRaw))
	case p.Keep.Slots <= p.Keep.Raw || p.Keep.Slots > maxKeepSlots:
		return model.Errorf(model.Invalid, "5min.keep must be longer than raw.keep (%s), and at most %s", spellAge(p.Keep.Raw), spellAge(maxKeepSlots))
	}
	return nil
}

func parseAge(name, value string) (time.Duration, error) {
	if value == "never" {
		return never, nil
	}
	for suffix, unit := range map[string]time.Duration{"h": time.Hour, "d": day} {
		digits, found := strings.CutSuffix(value, suffix)
		if n, err := strconv.ParseUint(digits, 10, 32); found && err == nil && time.Duration(n) <= maxAge/unit {
			return time.Duration(n) * unit, nil
		}
	}
	return 0, model.Errorf(model.Invalid, "%s is %q: use hours or days, such as 72h or 30d, or never", name, value)
}

func spellAge(age time.Duration) string {
	switch {
	case age == never:
		return "never"
	case age > 2*day && age%day == 0:
		return strconv.Itoa(int(age/day)) + "d"
	}
	return strconv.Itoa(int(age/time.Hour)) + "h"
}

// PolicyOf returns a customer's policy, or the installation's for the empty id.
func PolicyOf(view *catalog.View, customerID string) Policy {
	policy, _ := resolve(view, customerID) // SetPolicy checked it
	return policy
}

func resolve(view *catalog.View, customerID string) (Policy, error) {
	policy, known := DefaultPolicy, DefaultPolicy.Settings()
	for _, id := range []string{everyone, customerID} {
		settings, _ := overrides.Get(view, id)
		for name, value := range settings {
			if known[name] == "" {
				continue // a newer Byline's
			}
			if err := policy.set(name, value); err != nil {
				return policy, err
			}
		}
	}
	return policy, policy.check()
}

// Retention says how long a site's raw and 5-minute documents are kept.
func Retention(view *catalog.View, site model.Site) ledger.Retention {
	return PolicyOf(view, site.CustomerID).Keep
}

// SetPolicy changes a customer's policy, or the installation's for the empty id.
func SetPolicy(ctx context.Context, records *catalog.Catalog, customerID string, changes Settings) error {
	known := DefaultPolicy.Settings()
	for name := range changes {
		if known[name] == "" {
			return model.Errorf(model.Invalid, "unknown setting %q: use %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	return records.Update(ctx, func(draft *catalog.View) error {
		id, settings := cmp.Or(customerID, everyone), Settings{}
		earlier, _ := overrides.Get(draft, id)
		maps.Copy(settings, earlier)
		maps.Copy(settings, changes)
		maps.DeleteFunc(settings, func(_, value string) bool { return value == Inherit })
		if err := overrides.Put(draft, id, settings); err != nil {
			return err
		}
		if _, err := resolve(draft, customerID); err != nil {
			return err
		}
		for _, customer := range catalog.Customers.List(draft) {
			if _, err := resolve(draft, customer.ID); err != nil {
				return model.Errorf(model.Invalid, "with the settings of the customer %q, %w", customer.Name, err)
			}
		}
		return nil
	})
}
