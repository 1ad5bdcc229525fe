package ingest

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"byline/internal/model"
	"byline/internal/rules"
)

// The limits of an event. They are in docs/limits.md.
const (
	maxURLBytes       = 8192 // what web servers accept in a request line
	maxUserAgentBytes = 1024
	maxTitleBytes     = 1024
	maxEngagedSecs    = 24 * 60 * 60
	// Each month of the past and each hour of the future costs an index.
	earliestMillis  = 946684800000 // 2000-01-01
	maxFutureMillis = model.DayMillis
)

func invalid(format string, args ...any) error { return model.Errorf(model.Invalid, format, args...) }

func (b *Batch) checkTime(millis int64) error {
	now := b.collector.clock().UnixMilli()
	stamp := func() string { return time.UnixMilli(millis).UTC().Format(time.RFC3339) }
	switch {
	case millis > now+maxFutureMillis:
		return invalid("ts %s is more than a day in the future", stamp())
	case millis < earliestMillis:
		return invalid("ts %s is before the year 2000", stamp())
	case model.UTCDay(millis) < b.customer.FirstKeptDay(now):
		return invalid("ts %s is past the customer's retention of %d days", stamp(), b.customer.RetentionDays)
	}
	return nil
}

func checkAction(s *model.Submission) (action string, engagedSecs uint32, err error) {
	if s.EngagedSecs < 0 || s.EngagedSecs > maxEngagedSecs {
		return "", 0, invalid("engaged_secs is %d: it is an increment, from 0 to %d", s.EngagedSecs, maxEngagedSecs)
	}
	action = cmp.Or(s.Action, model.Pageview)
	if action != model.Pageview && action != model.Heartbeat {
		action = cmp.Or(strings.ToLower(rules.Text(action, rules.MaxNameBytes)), model.Pageview)
	}
	return action, uint32(s.EngagedSecs), nil
}

func cleanVisit(site rules.Site, visit model.Visit) (cleaned *model.Visit, err error) {
	if visit.URL, err = cleanURL(site, visit.URL); err != nil {
		return nil, err
	}
	// An overlong referrer or agent still says where the reader came from, and on what.
	visit.Referrer = rules.Archived(rules.Text(visit.Referrer, maxURLBytes))
	visit.UserAgent = rules.Text(visit.UserAgent, maxUserAgentBytes)
	visit.Segment = rules.Text(visit.Segment, rules.MaxNameBytes)
	if visit.Device != "" {
		if visit.Device, err = site.Key(model.Device, visit.Device); err != nil {
			return nil, err
		}
	}
	if visit.Country != "" {
		if visit.Country, err = site.Key(model.Country, visit.Country); err != nil {
			return nil, err
		}
	}
	return &visit, nil
}

func cleanURL(site rules.Site, url string) (string, error) {
	switch {
	case url == "":
		return "", invalid("url is required")
	case len(url) > maxURLBytes:
		return "", invalid("url has %d bytes, and the limit is %d", len(url), maxURLBytes)
	}
	_, err := site.Link(url)
	return rules.Archived(url), err
}

// describe checks metadata, and spells it as it is stored.
func describe(site rules.Site, url string, metas model.Metas, trust model.Trust, millis int64) (d model.Description, err error) {
	if trust == model.TrustTracker {
		metas.Aliases = nil // a reader's browser could otherwise merge any two articles
	}
	switch {
	case len(metas.Authors) > model.MaxAuthors || len(metas.Tags) > model.MaxTags || len(metas.Aliases) > model.MaxAliases:
		return d, invalid("metas may hold at most %d authors, %d tags and %d aliases", model.MaxAuthors, model.MaxTags, model.MaxAliases)
	case metas.WordCount < 0:
		return d, invalid("word_count is negative")
	case metas.PubDate.UTC().Year() < 1 || metas.PubDate.UTC().Year() > 9999:
		return d, invalid("pub_date is not within the years 1 to 9999")
	}
	metas.PageType = strings.ToLower(strings.TrimSpace(metas.PageType))
	if metas.PageType != "" && !slices.Contains(model.PageTypes, metas.PageType) {
		return d, invalid("page_type %q is neither post nor index", rules.Text(metas.PageType, rules.MaxNameBytes))
	}
	metas.Title, metas.Section = rules.Text(metas.Title, maxTitleBytes), rules.Text(metas.Section, rules.MaxNameBytes)
	metas.Authors, metas.Tags, metas.Aliases = labels(metas.Authors), labels(metas.Tags), slices.Clone(metas.Aliases)
	for i, alias := range metas.Aliases {
		if metas.Aliases[i], err = cleanURL(site, alias); err != nil {
			return d, invalid("aliases: %w", err)
		}
	}
	url, err = cleanURL(site, url)
	return model.Description{URL: url, Metas: metas, Trust: trust, Millis: millis}, err
}

// labels drops empty and repeated names, which would count an article twice for one author.
func labels(sent []string) (kept []string) {
	for _, label := range sent {
		if label = rules.Text(label, rules.MaxNameBytes); label != "" && !slices.Contains(kept, label) {
			kept = append(kept, label)
		}
	}
	return kept
}
