package rebuild

import (
	"cmp"
	"context"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"byline/internal/catalog"
	"byline/internal/model"
	"byline/tiering"
)

// Reports name dozens of indices in one request.
const maxNamespaceBytes = 24

// Start begins a job. If the same one is under way it returns that, so a client that was cut off simply asks again.
func (m *Manager) Start(ctx context.Context, request Request) (Report, error) {
	if err := request.check(); err != nil {
		return Report{}, err
	}
	var (
		room    headroom
		started job
		err     error
	)
	if request.Action.builds() {
		if room, err = m.measure(ctx); err != nil {
			return Report{}, err
		}
	}
	err = m.Catalog.Update(ctx, func(draft *catalog.View) error {
		sites, err := request.sites(draft)
		if err != nil {
			return err
		}
		for _, other := range underWay(draft) {
			at := slices.IndexFunc(sites, func(site model.Site) bool { return other.Targets[site.ID] != "" })
			switch {
			case reflect.DeepEqual(other.Request, request):
				started = other
				return nil
			case at >= 0:
				return model.Errorf(model.Conflict, "%s is in a job already (%s): watch it in `byline status`, or end it with `byline rebuild --cancel`",
					sites[at].Domain, other.Request.Action)
			}
		}
		started = job{ID: model.NewID(), Request: request, State: Building, Changed: m.Clock()}
		switch request.Action {
		case Rollback:
			started.Targets, err = rollbackTargets(draft, sites)
		case Drop:
			started.Targets = standbysOf(draft, sites)
		default:
			started.Targets, err = addGenerations(draft, request, sites, room)
		}
		if err != nil || len(started.Targets) == 0 {
			started = job{Request: request, State: Done}
			return err
		}
		return jobs.Put(draft, started.ID, started)
	})
	if err != nil {
		return Report{}, err
	}
	return m.report(ctx, started)
}

// Cancel ends the jobs that have not switched yet: all, or the one that a site is in.
func (m *Manager) Cancel(ctx context.Context, domain string) (cancelled []Report, err error) {
	err = m.Catalog.Update(ctx, func(draft *catalog.View) error {
		sites, err := Request{Site: domain}.sites(draft)
		cancelled = nil
		for _, j := range underWay(draft) {
			if j.State == Building && slices.ContainsFunc(sites, func(site model.Site) bool { return j.Targets[site.ID] != "" }) {
				err = cmp.Or(err, m.abandon(draft, &j, "it was cancelled"))
				cancelled = append(cancelled, Report{ID: j.ID, Action: j.Request.Action, State: j.State, Sites: len(j.Targets), Problem: j.Problem})
			}
		}
		return err
	})
	return cancelled, err
}

func (r Request) check() error {
	actions := []Action{Rebuild, Set, Isolate, Share, Rollback, Drop}
	changes := r.Timezone != "" || r.OtherDomains != nil || r.FoldPathCase != nil
	switch {
	case !slices.Contains(actions, r.Action):
		return model.Errorf(model.Invalid, "unknown action %q: use one of %v", r.Action, actions)
	case r.Site != "" && r.Customer != "":
		return model.Errorf(model.Invalid, "name a site or a customer, not both")
	case (r.Action == Isolate || r.Action == Share) && r.Customer == "":
		return model.Errorf(model.Invalid, "name the customer to %s", r.Action)
	case r.Action == Set && (r.Site == "" || !changes):
		return model.Errorf(model.Invalid, "name a site and what to change: its time zone, its other domains or its path case")
	case r.Action != Set && changes:
		return model.Errorf(model.Invalid, "only the action %q changes a site's settings", Set)
	}
	return nil
}

func (r Request) sites(view *catalog.View) ([]model.Site, error) {
	if r.Site != "" {
		site, found := view.SiteNamed(r.Site)
		if !found {
			return nil, catalog.NoSuchSite(r.Site)
		}
		return []model.Site{site}, nil
	}
	customer, found := view.CustomerNamed(r.Customer)
	if r.Customer != "" && !found {
		return nil, model.Errorf(model.NotFound, "there is no customer %q: see `byline customer list`", r.Customer)
	}
	return view.SitesOf(customer.ID), nil
}

func standbysOf(view *catalog.View, sites []model.Site) map[string]string {
	targets := map[string]string{}
	for _, site := range sites {
		if old, kept := standbys.Get(view, site.ID); kept {
			targets[site.ID] = old.Generation
		}
	}
	return targets
}

// rollbackTargets undoes the latest switch among the sites. If that was a rollback, there is nothing to do.
func rollbackTargets(view *catalog.View, sites []model.Site) (map[string]string, error) {
	var (
		latest standby
		site   model.Site
	)
	for _, candidate := range sites {
		if old, _ := standbys.Get(view, candidate.ID); old.Order > latest.Order {
			latest, site = old, candidate
		}
	}
	if latest.Order == 0 {
		return nil, model.Errorf(model.Conflict, "there is no earlier version to roll back to: none was replaced, or it has been dropped")
	}
	old, _ := site.Generation(latest.Generation)
	if slices.IndexFunc(site.Generations, func(g model.Generation) bool { return g.ID == site.Serving }) <
		slices.IndexFunc(site.Generations, func(g model.Generation) bool { return g.ID == old.ID }) {
		return nil, nil
	}
	if old.Namespace != site.Current().Namespace && len(sites) < len(view.SitesOf(site.CustomerID)) {
		return nil, model.Errorf(model.Conflict, "%s moved together with its customer's other sites: roll back with --customer", site.Domain)
	}
	return standbysOf(view, slices.DeleteFunc(sites, func(other model.Site) bool {
		old, _ := standbys.Get(view, other.ID)
		return old.Job != latest.Job
	})), nil
}

// addGenerations gives a new generation to each site that the request would change.
func addGenerations(draft *catalog.View, request Request, sites []model.Site, room headroom) (map[string]string, error) {
	wanted, floors := map[string]model.Generation{}, map[string]int{}
	for _, site := range sites {
		current := site.Current()
		generation, err := request.apply(draft, site)
		if err != nil {
			return nil, err
		}
		if request.Action != Rebuild && sameSettings(generation, current) {
			continue
		}
		floor := current.Version
		for _, own := range site.Generations {
			if request.Action == Rebuild {
				floor = max(floor, own.Version+1)
			}
		}
		wanted[site.ID], floors[generation.Namespace] = generation, max(floors[generation.Namespace], floor)
	}
	versions := room.versionsFor(draft, floors)
	targets := map[string]string{}
	var moves []move
	for _, site := range sites {
		generation, changes := wanted[site.ID]
		if !changes {
			continue
		}
		generation.Version = versions[generation.Namespace]
		targets[site.ID], moves = generation.ID, append(moves, move{site, tiering.FamilyOf(generation)})
		site.Generations = append(slices.Clone(site.Generations), generation)
		if err := catalog.Sites.Put(draft, site.ID, site); err != nil {
			return nil, err
		}
	}
	if customer, _ := draft.CustomerNamed(request.Customer); len(moves) == 0 && (request.Action == Isolate || request.Action == Share) {
		return nil, setNamespace(draft, customer.ID, request.namespace(draft, customer)) // it may have no site yet
	}
	return targets, room.check(moves)
}

// apply returns the generation that the request makes of a site's serving one, less its version.
func (r Request) apply(view *catalog.View, site model.Site) (model.Generation, error) {
	customer, _ := catalog.Customers.Get(view, site.CustomerID)
	settings := site.Current()
	settings.Namespace, settings.Timezone = r.namespace(view, customer), cmp.Or(r.Timezone, settings.Timezone)
	if r.OtherDomains != nil {
		settings.Domains = append([]string{site.Domain}, *r.OtherDomains...)
	}
	if r.FoldPathCase != nil {
		settings.FoldPathCase = *r.FoldPathCase
	}
	return catalog.NewGeneration(settings)
}

func sameSettings(a, b model.Generation) bool {
	return a.Namespace == b.Namespace && a.Timezone == b.Timezone && a.FoldPathCase == b.FoldPathCase && slices.Equal(a.Domains, b.Domains)
}

var notInNamespace = regexp.MustCompile(`[^a-z0-9]+`)

// namespace keeps as much of a customer's name as is safe, and adds its id where that is not its own.
func (r Request) namespace(view *catalog.View, customer model.Customer) string {
	switch {
	case r.Action == Share:
		return model.SharedNamespace
	case r.Action != Isolate || customer.Namespace != model.SharedNamespace:
		return customer.Namespace
	}
	plain := func(name string) string {
		name = notInNamespace.ReplaceAllString(strings.ToLower(name), "")
		return name[:min(len(name), maxNamespaceBytes)]
	}
	name := plain(customer.Name)
	taken := name == "" || name == model.SharedNamespace || slices.ContainsFunc(catalog.Customers.List(view), func(other model.Customer) bool {
		return other.ID != customer.ID && (plain(other.Name) == name || other.Namespace == name)
	})
	if taken {
		return name + customer.ID
	}
	return name
}

func setNamespace(draft *catalog.View, customerID, namespace string) error {
	customer, _ := catalog.Customers.Get(draft, customerID)
	if customer.Namespace == namespace {
		return nil
	}
	customer.Namespace = namespace
	return catalog.Customers.Put(draft, customerID, customer)
}
