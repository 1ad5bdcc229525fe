package tiering

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"byline/internal/catalog"
	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store"
)

// Family is the indices of one version and namespace.
type Family struct {
	Version   int
	Namespace string
}

// FamilyOf returns the indices that hold a generation.
func FamilyOf(generation model.Generation) Family {
	return Family{generation.Version, generation.Namespace}
}

// Family returns the indices that this one is among.
func (x Index) Family() Family { return Family{x.Version, x.Namespace} }

func (f Family) String() string { return "v" + strconv.Itoa(f.Version) + "_" + f.Namespace }

// Tenant is a generation that keeps its documents in a family.
type Tenant struct {
	Site       model.Site
	Generation model.Generation
	Policy     Policy           // its customer's
	Progress   *ledger.Progress // nil until a worker has taken it up
}

// Tenancy is what the catalog and the ledgers say of the indices.
type Tenancy struct {
	Installation string
	Policy       Policy // the installation's
	Tenants      map[Family][]Tenant
}

const installationID = "id"

type indexMeta struct {
	Installation string `json:"installation"`
}

// tenancyOf needs no heads, but then knows no progress.
func tenancyOf(view *catalog.View, heads map[string]*ledger.Head) Tenancy {
	tenancy := Tenancy{Policy: PolicyOf(view, ""), Tenants: map[Family][]Tenant{}}
	tenancy.Installation, _ = catalog.Installation.Get(view, installationID)
	for _, site := range view.SitesOf("") {
		policy, followed := PolicyOf(view, site.CustomerID), cmp.Or(heads[site.ID], &ledger.Head{}).Generations
		generations := slices.Clone(site.Generations)
		for id, progress := range followed {
			if _, listed := site.Generation(id); !listed { // its worker writes until it has noticed
				generations = append(generations, progress.Generation)
			}
		}
		for _, generation := range generations {
			family := FamilyOf(generation)
			tenancy.Tenants[family] = append(tenancy.Tenants[family], Tenant{site, generation, policy, followed[generation.ID]})
		}
	}
	return tenancy
}

// ReadTenancy reads every site's ledger.
func ReadTenancy(ctx context.Context, view *catalog.View, ledgers store.Store) (_ Tenancy, err error) {
	heads := map[string]*ledger.Head{}
	for _, site := range view.SitesOf("") {
		if heads[site.ID], err = ledger.Read(ctx, ledgers, site.ID); err != nil {
			return Tenancy{}, err
		}
	}
	return tenancyOf(view, heads), nil
}

// policyOf returns the policy that places a family's indices. No customer decides for the shared ones.
func (t Tenancy) policyOf(family Family) Policy {
	if tenants := t.Tenants[family]; family.Namespace != model.SharedNamespace && tenants != nil {
		return tenants[0].Policy
	}
	return t.Policy
}

// needs reports whether the generation reads an index, or is writing documents that may go there.
func (t Tenant) needs(period layout.Period) bool {
	if t.Progress == nil {
		return false // it will start from today's edges
	}
	if _, listed := t.Progress.Indices[period]; listed {
		return true
	}
	if len(t.Progress.Building)+len(t.Progress.Tail) == 0 {
		return false
	}
	keptFrom := t.Progress.Sealing.SlotsFrom
	if period.Grain() == layout.Raw {
		keptFrom = t.Progress.Sealing.RawFrom
	}
	_, end := period.Span()
	return end.UnixMilli() > keptFrom
}

// rewrites reports whether the generation has documents of a period left to write.
func (t Tenant) rewrites(period layout.Period) bool {
	if t.Progress == nil {
		return true
	}
	if period.Grain() == layout.Pages {
		return t.Progress.DirtyList.Merge(t.Progress.BuildingList).Missing
	}
	start, end := period.Span()
	for date, dirt := range t.Progress.Unbuilt() {
		// A local day lies within a day of its date in UTC.
		if dirt.Stale != 0 && date >= model.Date(start)-1 && date <= model.Date(end) {
			return true
		}
	}
	return false
}

// Exposure says what an index shows under its stable alias.
type Exposure struct {
	Live bool
	// Hidden are the scopes of generations that do not serve, which would count their sites twice.
	Hidden []string
}

func exposureOf(tenants []Tenant) (exposure Exposure) {
	for _, tenant := range tenants {
		if tenant.Site.Serving == tenant.Generation.ID {
			exposure.Live = true
		} else {
			exposure.Hidden = append(exposure.Hidden, layout.ScopePrefix(tenant.Generation.ID))
		}
	}
	if !exposure.Live {
		return Exposure{}
	}
	slices.Sort(exposure.Hidden)
	return exposure
}

func (e Exposure) equal(other Exposure) bool {
	return e.Live == other.Live && slices.Equal(e.Hidden, other.Hidden)
}

func (e Exposure) alias() engine.Object {
	if e.Hidden == nil {
		return engine.Object{}
	}
	var hidden []engine.Object
	for _, scope := range e.Hidden {
		hidden = append(hidden, engine.Object{"prefix": engine.Object{layout.ScopeField: scope}})
	}
	return engine.Object{"filter": engine.Object{"bool": engine.Object{"must_not": hidden}}}
}

// stableAlias reads back what Exposure.alias wrote. Other aliases may have filters of any shape.
type stableAlias struct {
	Filter struct {
		Bool struct {
			MustNot any `json:"must_not"`
		}
	}
}

func (a stableAlias) exposure() Exposure {
	exposure := Exposure{Live: true}
	clauses, _ := a.Filter.Bool.MustNot.([]any)
	for _, clause := range clauses {
		query, _ := clause.(engine.Object)
		prefix, _ := query["prefix"].(engine.Object)
		scope, _ := prefix[layout.ScopeField].(string)
		exposure.Hidden = append(exposure.Hidden, scope)
	}
	return exposure
}
