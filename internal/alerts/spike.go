package alerts

import (
	"context"
	"fmt"
	"slices"
	"time"

	"byline/internal/model"
	"byline/internal/query"
)

const (
	// Long enough to be more than noise, short enough for an editor to act on.
	window = 15 * time.Minute
	// The normal is the higher of the recent level and the usual one at this time of day,
	// so that neither a busy afternoon nor every morning's rise is a spike.
	recentSpan = 3 * time.Hour
	usualDays  = 7
	// A story that stays high for this long has a new normal.
	longestEpisode = 24 * time.Hour
	// Reports that lag look calm, and would end an episode early.
	maxLag = 2 * time.Minute
	// The busiest keys are watched, as many as one question can name.
	watched = query.MaxFilterValues
)

// episode lasts until the views in a window fall below half of what it took to begin it.
type episode struct {
	Began     time.Time `json:"began"`
	Threshold float64   `json:"threshold"`
}

func (e episode) over(views int64, now time.Time) bool {
	return float64(views) < e.Threshold/2 || now.Sub(e.Began) > longestEpisode
}

func between(q query.Question, from, to time.Time) query.Question {
	q.From, q.To = from.Format(time.RFC3339), to.Format(time.RFC3339)
	return q
}

func (s *Service) evaluateSpike(ctx context.Context, site model.Site, alert Alert) error {
	now := s.Clock()
	q := query.Question{Sites: []model.Site{site}, Limit: watched}
	if alert.Key != "" {
		q = q.With(alert.Spike, alert.Key)
	}
	current, err := s.Reports.Top(ctx, between(q, now.Add(-window), now.Add(time.Second)), alert.Spike)
	if err != nil || now.Sub(current.CompleteThrough) > maxLag {
		return err
	}
	before, _, _, err := s.load(ctx, alert)
	if err != nil {
		return err
	}
	views := map[string]int64{}
	var candidates []query.Row
	for _, row := range current.Rows {
		views[row.Key] = row.PageViews
		if _, spiking := before.Episodes[row.Key]; !spiking && row.PageViews >= alert.MinViews {
			candidates = append(candidates, row)
		}
	}
	span := now.Sub(current.From) // the window, as the report widened it
	spikes, normals, err := s.spikes(ctx, q, alert, candidates, current.From, span)
	if err != nil {
		return err
	}
	return s.change(ctx, alert, func(st *state) {
		for key, e := range before.Episodes { // not those that another worker has just begun
			if e.over(views[key], now) && st.Episodes[key].Began.Equal(e.Began) {
				delete(st.Episodes, key)
			}
		}
		for _, row := range spikes {
			if _, spiking := st.Episodes[row.Key]; !spiking {
				st.Episodes[row.Key] = episode{now, max(float64(alert.MinViews), alert.Factor*normals[row.Key])}
				st.post(spikeMessage(site, alert, row, normals[row.Key], span), now)
			}
		}
	})
}

// spikes returns the rows that are far above their normal views for a span that began at from, and those normals.
func (s *Service) spikes(ctx context.Context, q query.Question, alert Alert, rows []query.Row, from time.Time, span time.Duration) (_ []query.Row, _ map[string]float64, err error) {
	calendar := q.Sites[0].Calendar()
	normals := map[string]float64{}
	// levels gives the views that each row had between two times, for each span of that.
	levels := func(from, to time.Time) (map[string]float64, error) {
		keys := make([]string, len(rows))
		for i, row := range rows {
			keys[i] = row.Key
		}
		asked := between(q.With(alert.Spike, keys...), from, to)
		asked.All = true
		ranking, err := s.Reports.Top(ctx, asked, alert.Spike)
		if err != nil {
			return nil, err
		}
		levels := map[string]float64{}
		for _, row := range ranking.Rows {
			levels[row.Key] = float64(row.PageViews) * float64(span) / float64(ranking.To.Sub(ranking.From))
		}
		return levels, nil
	}
	ordinary := func(row query.Row) bool { return float64(row.PageViews) < alert.Factor*normals[row.Key] }

	if len(rows) > 0 {
		// Ending on a 5-minute boundary keeps the range from being widened into the spike.
		end := from.Truncate(model.SlotMillis * time.Millisecond)
		if normals, err = levels(end.Add(-recentSpan), end); err != nil {
			return nil, nil, err
		}
		rows = slices.DeleteFunc(rows, ordinary)
	}
	usual := map[string][]float64{}
	for back := 1; back <= usualDays && len(rows) > 0; back++ {
		then := from.In(calendar.Zone).AddDate(0, 0, -back)
		start, end := then.Add(-window), then.Add(span+window)
		site, err := s.Reports.Top(ctx, between(query.Question{Sites: q.Sites}, start, end), model.SiteThing)
		if model.CodeOf(err) == model.Invalid { // past the customer's retention
			break
		} else if err != nil {
			return nil, nil, err
		} else if site.Totals.PageViews == 0 { // it was not counted then
			continue
		}
		day, err := levels(start, end)
		if err != nil {
			return nil, nil, err
		}
		for _, row := range rows {
			usual[row.Key] = append(usual[row.Key], day[row.Key])
		}
	}
	for key, days := range usual {
		slices.Sort(days)
		normals[key] = max(normals[key], days[(len(days)-1)/2])
	}
	return slices.DeleteFunc(rows, ordinary), normals, nil
}

func spikeMessage(site model.Site, alert Alert, row query.Row, normal float64, span time.Duration) Message {
	subject := "The " + string(alert.Spike) + " " + escape(row.Key)
	if alert.Spike == model.Page {
		subject = link(row.Key, row.Metas)
	}
	minutes := int(span.Round(time.Minute).Minutes())
	return Message{
		Text: fmt.Sprintf("%s is spiking on %s: %d views in %d minutes, against a normal of %.0f.", subject, site.Domain, row.PageViews, minutes, normal),
		Type: "spike", Alert: alert.ID, Site: site.Domain, Thing: alert.Spike, Key: row.Key, Metas: row.Metas,
		PageViews: row.PageViews, Normal: normal, Minutes: minutes,
	}
}
