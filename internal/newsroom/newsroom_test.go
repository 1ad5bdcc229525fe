package newsroom_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"byline/internal/apptest"
	"byline/internal/catalog"
	"byline/internal/model"
	"byline/internal/newsroom"
)

// Clocks in New York went forward this morning, so today has 23 hours.
const present = "2027-03-14T12:07:30-04:00"

type fixture struct {
	*apptest.Server
	site model.Site
}

func at(text string) time.Time {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		panic(err)
	}
	return t
}

// views sends one view by each of some new readers.
func (f fixture) views(count int, when, page, referrer string) {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"ts": %q, "url": "https://news.example/%s", "referrer": %q, "visitor": "%s %s %s %d"}`, when, page, referrer, when, page, referrer, i)
	}
	f.Send(f.site, lines...)
}

func (f fixture) publish(page, author, when, pageType string) {
	metas := model.Metas{Title: page, Authors: strings.Fields(author), Section: "News", PubDate: at(when), PageType: pageType}
	f.Call(http.MethodPut, "/api/v1/sites/news.example/pages", map[string]any{"url": "https://news.example/" + page, "metas": metas}, nil)
}

func ask[T any](f fixture, path string) (answer T) {
	f.Call(http.MethodGet, "/api/v1/sites/news.example"+path, nil, &answer)
	return answer
}

func same(t *testing.T, want string, got ...any) {
	t.Helper()
	if got := strings.TrimSpace(fmt.Sprintln(got...)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFigures(t *testing.T) {
	f := fixture{Server: apptest.StartAt(t, at(present))}
	f.site = f.AddSite(catalog.NewSite{Domain: "news.example", Timezone: "America/New_York"})
	const google, facebook = "https://www.google.com/", "https://l.facebook.com/"
	f.publish("hit", "Ada", "2027-03-14T08:00:00-04:00", "post")
	f.publish("joint", "Ada Ben", "2027-03-14T09:00:00-04:00", "post")
	f.publish("small", "Ben", "2027-03-14T09:00:00-04:00", "post")
	f.publish("unread", "Ben", "2027-03-14T10:00:00-04:00", "post")
	f.publish("front", "Ada", "2027-03-14T10:00:00-04:00", "index")
	f.publish("old", "Ada", "2026-01-01T10:00:00-05:00", "post")

	f.views(3, "2027-03-14T12:06:00-04:00", "hit", google)
	f.views(2, "2027-03-14T12:03:00-04:00", "hit", "")
	f.views(4, "2027-03-14T11:20:00-04:00", "hit", facebook)
	f.views(1, "2027-03-14T12:02:30-04:00", "joint", google) // just active
	f.views(2, "2027-03-14T12:02:29-04:00", "joint", "")
	f.views(1, "2027-03-14T11:20:00-04:00", "small", "")
	f.views(20, "2027-03-14T11:20:00-04:00", "old", "")
	// Of the last four Sundays one is empty and one went viral. By 12:07:30, half of 12:05's bucket has passed.
	for day, count := range map[string]int{"03-07": 10, "02-28": 6, "02-14": 200} {
		f.views(count, "2027-"+day+"T11:30:00-05:00", "old", "")
		f.views(4, "2027-"+day+"T12:09:00-05:00", "old", "")
		f.views(5, "2027-"+day+"T12:30:00-05:00", "old", "")
	}
	f.Sync(f.site)

	t.Run("readers", func(t *testing.T) {
		readers := ask[newsroom.Readers](f, "/now/readers")
		same(t, "6 30 3", readers.Active, len(readers.Rows), readers.Rows[28].PageViews)
		same(t, "4", ask[newsroom.Readers](f, "/now/readers?channel=search").Active)
	})
	t.Run("today", func(t *testing.T) {
		today := ask[newsroom.Today](f, "/now/today")
		same(t, "33 3 12 92", today.Totals.PageViews, today.NormalDays, today.NormalSoFar, len(today.Rows))
		var rows []string
		for _, row := range today.Rows[41:47] {
			views := "-"
			if row.PageViews != nil {
				views = fmt.Sprint(*row.PageViews)
			}
			rows = append(rows, fmt.Sprintf("%s=%s/%d", row.Time.Format("15:04"), views, row.Normal))
		}
		same(t, "[11:15=25/0 11:30=0/10 11:45=0/0 12:00=8/4 12:15=-/0 12:30=-/5]", rows)
	})
	t.Run("live", func(t *testing.T) {
		rows := ask[newsroom.LiveList](f, "/now/top/page").Rows
		hit, joint := rows[0], rows[1]
		same(t, "2 hit 5 11:05 [0 0 0 4 0 0 0 0 0 0 0 2 3] Facebook social",
			len(rows), hit.Metas.Title, hit.Visitors, hit.Trend.From.Format("15:04"), hit.Trend.PageViews, hit.Trend.Source, hit.Trend.Channel)
		same(t, "1 [] direct", joint.Visitors, strings.Fields(joint.Trend.Source), joint.Trend.Channel)
		day := ask[newsroom.LiveList](f, "/now/top/page?from=2027-03-14&sort=page_views&author=Ada&page_type=post").Rows[1].Trend
		same(t, "hour [0 0 0 0 0 0 0 0 0 0 4 5]", day.Interval, day.PageViews)
	})
	t.Run("comparison", func(t *testing.T) {
		week := ask[newsroom.Comparison](f, "/comparison?from=2027-03-08&to=2027-03-14")
		same(t, "33 2027-03-01T00:00:00-05:00 7 19 14", week.Totals.PageViews, week.Previous.From.Format(time.RFC3339), len(week.Previous.Rows),
			week.Previous.Totals.PageViews, week.Previous.SoFar.PageViews) // past raw retention, 12:07:30 widens to 12:10
		past := ask[newsroom.Comparison](f, "/comparison?from=2027-03-01&to=2027-03-07")
		same(t, "19 15 15", past.Totals.PageViews, past.Previous.Totals.PageViews, past.Previous.SoFar.PageViews)
		same(t, "25", ask[newsroom.Comparison](f, "/comparison?from=30m").Previous.Totals.PageViews)
		old := ask[newsroom.Comparison](f, "/comparison?from=2027-02-14&interval=hour")
		same(t, "true true", old.Previous == nil, strings.Contains(old.NoPrevious, "retention"))
	})
	t.Run("output", func(t *testing.T) {
		rows := ask[newsroom.OutputRanking](f, "/output/author?from=2027-03-14").Rows
		same(t, "Ada 32 {2 6} Ben 4 {3 1.3}", rows[0].Key, rows[0].PageViews, rows[0].Output, rows[1].Key, rows[1].PageViews, rows[1].Output)
	})
	t.Run("standing", func(t *testing.T) {
		for page, want := range map[string]string{"hit": "true 1 3 100 3", "joint": "true 2 3 50 3", "small": "true 3 3 0 3", "old": "false 1 4 100 6"} {
			s := ask[newsroom.Standing](f, "/standing?key=https://www.news.example/"+page+"/")
			same(t, want, s.AmongNew, s.Rank, s.Articles, *s.Percentile, s.MedianViews)
		}
		same(t, "0", ask[newsroom.Standing](f, "/standing?key=https://news.example/unread").Articles)
	})
	t.Run("an index page's views are no article's", func(t *testing.T) {
		f.views(8, "2027-03-14T11:20:00-04:00", "front", "")
		f.Sync(f.site)
		ada := ask[newsroom.OutputRanking](f, "/output/author?from=2027-03-14").Rows[0]
		same(t, "40 {2 6}", ada.PageViews, ada.Output)
	})
	t.Run("today, where it is tomorrow for one site", func(t *testing.T) {
		ahead := f.AddSite(catalog.NewSite{Domain: "sydney.example", Timezone: "Australia/Sydney"})
		f.Send(ahead, `{"url": "https://sydney.example/", "ts": "2027-03-14T12:06:00-04:00"}`)
		f.Sync(ahead)
		var today newsroom.Today
		f.Call(http.MethodGet, "/api/v1/customers/"+catalog.DefaultCustomer+"/now/today", nil, &today)
		same(t, "42 92", today.Totals.PageViews, len(today.Rows))
		var compared newsroom.Comparison
		f.Call(http.MethodGet, "/api/v1/customers/"+catalog.DefaultCustomer+"/comparison?from=2027-03-15&to=2027-03-15", nil, &compared)
		same(t, "1 true", compared.Totals.PageViews, compared.Previous != nil)
	})
}
