package web

import (
	"context"
	"slices"
	"strings"

	"byline/api/httpx"
	"byline/internal/model"
	"byline/internal/newsroom"
	"byline/internal/query"
)

const (
	overviewArticles = 10
	overviewListRows = 8
)

type historyPage struct {
	Overview *panel[overview]
	Articles *list
	Lists    []list

	// Only the page of one thing has these.
	Subject  *subject
	Standing *panel[*newsroom.Standing]
	Output   *panel[newsroom.Output]
}

// subject is what a details page is about.
type subject struct {
	Thing model.Thing
	Kind  option
	Key   string
	// About is filled in for an article.
	About *panel[about]
}

type about struct {
	model.Metas
	Authors, Tags      []option
	Section, Published *option
	URL                string
}

// things lists what the scope's reports can rank.
func (v *visit) things() []model.Thing {
	if v.Scope.All {
		return append([]model.Thing{model.Page, model.SiteThing}, model.Things[1:]...)
	}
	return model.Things
}

// Tabs lists the reports under History.
func (v *visit) Tabs() []option {
	tabs := []option{{"Overview", v.Link("/history"), strings.HasSuffix(v.r.URL.Path, "/history")}}
	for _, thing := range v.things() {
		tabs = append(tabs, option{thingNames[thing].many, v.Link("/top/" + string(thing)), httpx.PathParam(v.r, "thing") == string(thing)})
	}
	return tabs
}

func history(v *visit) error {
	if v.exporting() {
		return v.exportTimeline("timeline")
	}
	return v.render("history", "History", v.breakDown(v.things()))
}

// breakDown asks for the question's timeline, and the first keys of each thing.
func (v *visit) breakDown(things []model.Thing) *historyPage {
	page := &historyPage{Overview: load(v, v.overview)}
	for _, thing := range things {
		if thing == model.Page {
			page.Articles = new(v.topList(thing, overviewArticles))
		} else {
			page.Lists = append(page.Lists, v.topList(thing, overviewListRows))
		}
	}
	return page
}

func (v *visit) topList(thing model.Thing, limit int) list {
	q := v.question
	q.Limit = limit
	l := v.newList(thing, metricNames[v.metric()], func(ctx context.Context) ([]row, query.Summary, error) {
		ranking, err := v.Desk.Top(ctx, q, thing)
		if err != nil {
			return nil, query.Summary{}, err
		}
		return v.rows(thing, v.metric(), ranking.Totals, ranking.Rows, 0), ranking.Summary, nil
	})
	l.More = v.Link("/top/"+string(thing), httpx.PathParam(v.r, "thing"), v.Params.Get("key"))
	return l
}

// isAbout reports whether this is the details page of one key of a thing.
func (v *visit) isAbout(thing model.Thing) bool {
	return v.Params.Has("key") && httpx.PathParam(v.r, "thing") == string(thing)
}

// details is History, narrowed to one key.
func details(v *visit) error {
	thing, err := query.ParseThing(httpx.PathParam(v.r, "thing"))
	if err != nil {
		return err
	}
	key := v.Params.Get("key")
	if key == "" {
		return v.redirect(v.Link("/top/" + string(thing)))
	}
	if v.question, err = v.question.About(thing, key); err != nil {
		return err
	}
	if v.exporting() {
		return v.exportTimeline(string(thing) + "-timeline")
	}
	page := v.breakDown(slices.DeleteFunc(slices.Clone(v.things()), func(other model.Thing) bool {
		return other == thing || thing == model.Page && (other.OfArticle() || other == model.SiteThing)
	}))
	page.Subject = &subject{Thing: thing, Kind: option{Label: thingNames[thing].one, URL: v.Link("/top/" + string(thing))}, Key: key}
	title := keyLabel(thing, key)
	switch {
	case thing == model.Page:
		page.Subject.About = load(v, func(ctx context.Context) (about, query.Summary, error) { return v.about(ctx, key) })
		page.Standing = load(v, func(ctx context.Context) (*newsroom.Standing, query.Summary, error) {
			standing, err := v.Desk.Standing(ctx, v.question, key)
			return standing, query.Summary{}, err
		})
		if v.loading.Wait(); page.Subject.About.Value.Title != "" {
			title = page.Subject.About.Value.Title
		}
	case newsroom.HasOutput(thing):
		page.Output = load(v, func(ctx context.Context) (newsroom.Output, query.Summary, error) {
			return v.Desk.OutputOf(ctx, v.question, thing, key)
		})
	}
	return v.render("history", title, page)
}

func (v *visit) about(ctx context.Context, page string) (about, query.Summary, error) {
	article, err := v.Desk.Describe(ctx, query.Question{Sites: v.Scope.sites}, page)
	if err != nil {
		return about{}, query.Summary{}, err
	}
	metas := *article.Metas
	a := about{Metas: metas, URL: article.Key}
	linked := func(thing model.Thing, key string) option { return option{Label: key, URL: v.detailsLink(thing, key)} }
	for _, author := range metas.Authors {
		a.Authors = append(a.Authors, linked(model.Author, author))
	}
	for _, tag := range metas.Tags {
		a.Tags = append(a.Tags, linked(model.Tag, tag))
	}
	if metas.Section != "" {
		a.Section = new(linked(model.Section, metas.Section))
	}
	if !metas.PubDate.IsZero() {
		published := metas.PubDate.In(v.Now.Location())
		since := v.Here("from", model.Date(published).String(), "to", "", rangeParam, "", "interval", "")
		a.Published = &option{Label: published.Format(dateLayout + ", 15:04"), URL: since}
	}
	return a, query.Summary{}, nil
}
