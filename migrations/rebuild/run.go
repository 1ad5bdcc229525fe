package rebuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/internal/catalog"
	"byline/internal/ledger"
	"byline/internal/model"
)

const (
	lookEvery = 200 * time.Millisecond
	// A generation stays this long after it last served, for the reports that were under way.
	readerGrace = 30 * time.Second
	// Finished jobs stay for clients that come back.
	rememberJobs = 24 * time.Hour
	// So many sites are verified side by side, and so many between two notes in the catalog.
	verifiers, verifiedPerNote = 4, 32
)

// Run carries out jobs until ctx ends. Several servers may: each step is one compare-and-set.
func (m *Manager) Run(ctx context.Context) {
	var (
		following sync.Map
		running   sync.WaitGroup
	)
	defer running.Wait()
	for model.Sleep(ctx, lookEvery) == nil {
		view, err := m.Catalog.View(ctx)
		if err != nil {
			continue // the workers report a store that is down
		}
		for _, j := range underWay(view) {
			if _, followed := following.LoadOrStore(j.ID, true); !followed {
				running.Go(func() {
					defer following.Delete(j.ID)
					m.follow(ctx, j.ID)
				})
			}
		}
		if len(m.chores(view)) > 0 {
			if err := m.Catalog.Update(ctx, m.doChores); err != nil && ctx.Err() == nil {
				m.Logger.Warn("cannot drop an old generation; retrying", "error", err)
			}
		}
	}
}

func (m *Manager) follow(ctx context.Context, id string) {
	// The new generation may be built in indices that a stable alias shows.
	if err := m.Keeper.FollowCatalog(ctx); err != nil && ctx.Err() == nil {
		m.Logger.Warn("the stable aliases are left to byline tier", "error", err)
	}
	for wait := time.Duration(0); model.Sleep(ctx, wait) == nil; {
		began := time.Now()
		ended, err := m.advance(ctx, id)
		if ended || ctx.Err() != nil {
			return
		}
		// A job of many sites reads many ledgers, and a failed verification may have read a whole archive.
		if wait = min(lookEvery+time.Since(began)/2, time.Minute); err == nil {
			continue
		}
		_ = m.change(ctx, id, Building, func(draft *catalog.View, j *job) error { // the next round tries again
			if _, wrong := errors.AsType[hopeless](err); wrong {
				m.Logger.Error("a rebuild failed", "error", err)
				return m.abandon(draft, j, err.Error())
			}
			j.Problem = err.Error()
			return nil
		})
		wait += time.Second
	}
}

// change alters a job if it is still in a state.
func (m *Manager) change(ctx context.Context, id string, state State, alter func(*catalog.View, *job) error) error {
	return m.Catalog.Update(ctx, func(draft *catalog.View) error {
		j, _ := jobs.Get(draft, id)
		if j.State != state {
			return nil
		}
		j.Problem, j.Changed = "", m.Clock()
		if err := alter(draft, &j); err != nil {
			return err
		}
		return jobs.Put(draft, id, j)
	})
}

// advance does what it can without waiting for a build.
func (m *Manager) advance(ctx context.Context, id string) (ended bool, err error) {
	view, err := m.Catalog.Latest(ctx)
	if err != nil {
		return false, err
	}
	j, found := jobs.Get(view, id)
	switch {
	case !found || j.State.Ended():
		return true, nil
	case j.State == Switched:
		return false, m.finish(ctx, j, j.sites(view))
	case j.Request.Action == Drop:
		return false, m.drop(ctx, view, j)
	}
	sites := j.sites(view)
	built, err := m.built(ctx, j, sites)
	if err != nil {
		return false, err
	}
	unverified := slices.DeleteFunc(slices.Clone(built), func(site model.Site) bool { return slices.Contains(j.Verified, site.ID) })
	switch {
	case len(unverified) > 0:
		return false, m.verifySome(ctx, j, unverified[:min(len(unverified), verifiedPerNote)])
	case len(built) < len(sites):
		return false, nil
	}
	return false, m.change(ctx, id, Building, m.switchOver)
}

// built returns the sites whose targets can report every day.
func (m *Manager) built(ctx context.Context, j job, sites []model.Site) (built []model.Site, err error) {
	progresses := make([]*ledger.Progress, len(sites))
	for i, site := range sites {
		head, err := ledger.Read(ctx, m.Store, site.ID)
		if err != nil {
			return nil, err
		}
		progresses[i] = head.Generations[j.Targets[site.ID]]
		for day, dirt := range cmp.Or(progresses[i], &ledger.Progress{}).Unbuilt() {
			if dirt.Missing && dirt.Damage != "" {
				return nil, hopeless{fmt.Errorf("%s of %s cannot be built: %s: run `byline check`", day, site.Domain, dirt.Damage)}
			}
		}
	}
	existing, err := m.Indices.Tokens(ctx)
	for i, progress := range progresses {
		if progress != nil && progress.Whole() && !progress.Rekey && progress.Lost(existing) == nil {
			built = append(built, sites[i])
		}
	}
	return built, err
}

func (m *Manager) verifySome(ctx context.Context, j job, sites []model.Site) error {
	var verifying errgroup.Group
	verifying.SetLimit(verifiers)
	failures := make([]error, len(sites))
	for i, site := range sites {
		site.Serving = j.Targets[site.ID]
		verifying.Go(func() error {
			if j.Request.Action == Rollback { // it served before, and whoever rolls back is in a hurry
				failures[i] = m.Sync(ctx, site)
			} else {
				failures[i] = m.verify(ctx, site)
			}
			return failures[i]
		})
	}
	failure := verifying.Wait()
	err := m.change(ctx, j.ID, Building, func(_ *catalog.View, j *job) error {
		for i, site := range sites {
			if failures[i] == nil && !slices.Contains(j.Verified, site.ID) {
				j.Verified = append(slices.Clone(j.Verified), site.ID)
			}
		}
		return nil
	})
	return cmp.Or(failure, err)
}

// switchOver makes all of a job's targets serve, and keeps what they replace.
func (m *Manager) switchOver(draft *catalog.View, j *job) (err error) {
	order := 1
	for _, old := range standbys.List(draft) {
		order = max(order, old.Order+1)
	}
	for _, site := range j.sites(draft) {
		replaced := site.Current()
		site.Serving = j.Targets[site.ID]
		if namespace := site.Current().Namespace; namespace != replaced.Namespace && j.Request.Action != Rebuild && j.Request.Action != Set {
			err = cmp.Or(err, setNamespace(draft, site.CustomerID, namespace))
		}
		err = cmp.Or(err, catalog.Sites.Put(draft, site.ID, site),
			standbys.Put(draft, site.ID, standby{SiteID: site.ID, Generation: replaced.ID, Job: j.ID, Order: order, Since: m.Clock()}))
	}
	j.State = Switched
	return err
}

func (m *Manager) abandon(draft *catalog.View, j *job, why string) (err error) {
	for _, site := range j.sites(draft) {
		if j.Request.Action.builds() {
			err = cmp.Or(err, catalog.Sites.Put(draft, site.ID, without(site, func(id string) bool { return id == j.Targets[site.ID] })))
		}
	}
	j.State, j.Problem, j.Changed = Failed, why, m.Clock()
	return cmp.Or(err, jobs.Put(draft, j.ID, *j))
}

func (m *Manager) drop(ctx context.Context, view *catalog.View, j job) error {
	for _, site := range j.sites(view) {
		if old, _ := standbys.Get(view, site.ID); m.Clock().Sub(old.Since) < readerGrace {
			return nil
		}
	}
	return m.change(ctx, j.ID, Building, func(draft *catalog.View, j *job) (err error) {
		for _, site := range j.sites(draft) {
			standbys.Delete(draft, site.ID)
			err = cmp.Or(err, catalog.Sites.Put(draft, site.ID, without(site, func(string) bool { return true })))
		}
		j.State = Switched
		return err
	})
}

// finish brings the aliases and the indices in line, once the workers have let go of what was dropped.
func (m *Manager) finish(ctx context.Context, j job, sites []model.Site) error {
	for i := 0; i < len(sites) && j.Request.Action == Drop; i++ {
		head, err := ledger.Read(ctx, m.Store, sites[i].ID)
		if err != nil || len(head.Generations)+len(head.Retired) > 1 {
			return err
		}
	}
	tidied := m.Keeper.FollowCatalog(ctx)
	return m.change(ctx, j.ID, Switched, func(_ *catalog.View, j *job) error {
		if j.State = Done; tidied != nil {
			j.Problem = "the aliases and the unused indices are left to `byline tier`: " + tidied.Error()
		}
		return nil
	})
}

// chores returns the changes that forget old jobs, and drop the generations that no rollback needs.
func (m *Manager) chores(view *catalog.View) (due []func(draft *catalog.View) error) {
	now, running := m.Clock(), underWay(view)
	for _, j := range jobs.List(view) {
		if j.State.Ended() && now.Sub(j.Changed) > rememberJobs {
			due = append(due, func(draft *catalog.View) error {
				jobs.Delete(draft, j.ID)
				return nil
			})
		}
	}
	for _, old := range standbys.List(view) {
		site, _ := catalog.Sites.Get(view, old.SiteID)
		if now.Sub(old.Since) < readerGrace || slices.ContainsFunc(running, func(j job) bool { return j.Targets[old.SiteID] != "" }) {
			continue
		}
		expired := m.KeepOld > 0 && now.Sub(old.Since) >= m.KeepOld || site.Generations == nil
		if expired {
			due = append(due, func(draft *catalog.View) error {
				standbys.Delete(draft, old.SiteID)
				return nil
			})
		}
		if pruned := without(site, func(id string) bool { return expired || id != old.Generation }); len(pruned.Generations) < len(site.Generations) {
			due = append(due, func(draft *catalog.View) error { return catalog.Sites.Put(draft, site.ID, pruned) })
		}
	}
	return due
}

func (m *Manager) doChores(draft *catalog.View) (err error) {
	for _, chore := range m.chores(draft) {
		err = cmp.Or(err, chore(draft))
	}
	return err
}
