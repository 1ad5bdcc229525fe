// Package rebuild changes how a site's archive becomes documents, with no downtime. A new index version,
// a customer's own indices and a new time zone are all the same job: add a generation to the catalog,
// let the workers build it, verify it against the archive, and switch in one write.
//
// A job is a record in the catalog, which any worker carries on. So it outlives its client and its server.
package rebuild

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"byline/internal/catalog"
	"byline/internal/engine"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/query"
	"byline/internal/store"
	"byline/tiering"
)

// Action is a kind of job.
type Action string

// The actions.
const (
	Rebuild  Action = "rebuild"  // into the next index version
	Set      Action = "set"      // with other settings
	Isolate  Action = "isolate"  // into a customer's own indices
	Share    Action = "share"    // into the shared indices
	Rollback Action = "rollback" // to the generations that the latest job replaced
	Drop     Action = "drop"     // the generations that were kept for a rollback
)

func (a Action) builds() bool { return a != Rollback && a != Drop }

// Request asks for a job. With no Site and no Customer it is for every site.
type Request struct {
	Action   Action `json:"action"`
	Site     string `json:"site,omitempty"`
	Customer string `json:"customer,omitempty"`
	// Set changes those of these that are present.
	Timezone     string    `json:"timezone,omitempty"`
	OtherDomains *[]string `json:"other_domains,omitempty"`
	FoldPathCase *bool     `json:"fold_path_case,omitempty"`
}

// State is how far a job has come.
type State string

// The states. A job that fails or is cancelled has changed no report.
const (
	Building State = "building"
	Switched State = "switched" // and tidying up
	Done     State = "done"
	Failed   State = "failed"
)

// Ended reports whether nothing more will happen.
func (s State) Ended() bool { return s == Done || s == Failed }

type job struct {
	ID      string  `json:"id"`
	Request Request `json:"request"`
	// Targets are the generations to switch to, or to drop, by site id.
	Targets  map[string]string `json:"targets"`
	Verified []string          `json:"verified,omitempty"`
	State    State             `json:"state"`
	// Problem is why it failed, or what holds it up.
	Problem string    `json:"problem,omitempty"`
	Changed time.Time `json:"changed"`
}

// standby is the generation that a site was served from until a job switched it.
type standby struct {
	SiteID     string    `json:"site_id"`
	Generation string    `json:"generation"`
	Job        string    `json:"job"`
	Order      int       `json:"order"` // higher for a later switch
	Since      time.Time `json:"since"`
}

const (
	jobs     catalog.Table[job]     = "rebuild"
	standbys catalog.Table[standby] = "standby" // by site id
)

// Report is a job as clients see it. One that found nothing to do is done, and has no id.
type Report struct {
	ID       string `json:"id,omitempty"`
	Action   Action `json:"action"`
	State    State  `json:"state"`
	Sites    int    `json:"sites"`
	Verified int    `json:"verified"`
	// DaysLeft counts the days, of all its sites, that are still to be built.
	DaysLeft int    `json:"days_left"`
	Problem  string `json:"problem,omitempty"`
}

// Manager starts jobs, and carries them out.
type Manager struct {
	Catalog *catalog.Catalog
	Store   store.Store
	Indices *engine.Indices
	Keeper  *tiering.Keeper
	Clock   model.Clock
	Logger  *slog.Logger
	// Sync and Timeline are those of the API.
	Sync     func(context.Context, model.Site) error
	Timeline func(context.Context, query.Question) (*query.Timeline, error)
	// KeepOld is how long a replaced generation waits for a rollback. 0 is until it is dropped.
	KeepOld time.Duration
}

// Report says how far a job has come.
func (m *Manager) Report(ctx context.Context, id string) (Report, error) {
	found, known, err := catalog.Find(ctx, m.Catalog, func(view *catalog.View) (job, bool) { return jobs.Get(view, id) })
	if err != nil {
		return Report{}, err
	}
	if !known {
		return Report{}, model.Errorf(model.NotFound, "there is no rebuild %q: one is forgotten a day after it ends", id)
	}
	return m.report(ctx, found)
}

// Reports lists the jobs under way, and those that ended in the last day, oldest first.
func (m *Manager) Reports(ctx context.Context) ([]Report, error) {
	view, err := m.Catalog.View(ctx)
	if err != nil {
		return nil, err
	}
	listed := jobs.List(view)
	slices.SortStableFunc(listed, func(a, b job) int { return a.Changed.Compare(b.Changed) })
	reports := make([]Report, len(listed))
	for i := 0; i < len(listed) && err == nil; i++ {
		reports[i], err = m.report(ctx, listed[i])
	}
	return reports, err
}

func (m *Manager) report(ctx context.Context, j job) (Report, error) {
	report := Report{ID: j.ID, Action: j.Request.Action, State: j.State, Sites: len(j.Targets), Verified: len(j.Verified), Problem: j.Problem}
	for siteID, target := range j.Targets {
		if j.State != Building || slices.Contains(j.Verified, siteID) {
			continue
		}
		head, err := ledger.Read(ctx, m.Store, siteID)
		if err != nil {
			return report, err
		}
		if progress := head.Generations[target]; progress != nil {
			missing := map[model.Day]bool{}
			for day, dirt := range progress.Unbuilt() {
				if dirt.Missing {
					missing[day] = true
				}
			}
			report.DaysLeft += len(missing)
		}
	}
	return report, nil
}

// sites returns those of the job's sites that still exist, by domain.
func (j job) sites(view *catalog.View) []model.Site {
	return slices.DeleteFunc(view.SitesOf(""), func(site model.Site) bool { return j.Targets[site.ID] == "" })
}

func underWay(view *catalog.View) []job {
	return slices.DeleteFunc(jobs.List(view), func(j job) bool { return j.State.Ended() })
}

// without returns a site less some generations.
func without(site model.Site, unwanted func(id string) bool) model.Site {
	site.Generations = slices.DeleteFunc(slices.Clone(site.Generations), func(g model.Generation) bool { return g.ID != site.Serving && unwanted(g.ID) })
	return site
}
