package crawler

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"byline/ingest/metadata"
	"byline/internal/catalog"
	"byline/internal/model"
	"byline/internal/pages"
	"byline/internal/rules"
)

const (
	// Headlines change most while a story is young, so a page rests for a tenth of its age.
	shortestRest = time.Minute
	longestRest  = 7 * 24 * time.Hour
	undatedRest  = 6 * time.Hour
	failureRest  = 10 * time.Minute
)

func rest(metas model.Metas, at time.Time) time.Time {
	if metas.PubDate.IsZero() {
		return at.Add(undatedRest)
	}
	return at.Add(min(max(at.Sub(metas.PubDate)/10, shortestRest), longestRest))
}

// errand is one page's visit.
type errand struct {
	*Crawler
	site     model.Site
	rules    rules.Site
	zone     *time.Location
	sitePace *rate.Limiter
}

// visit crawls a page if it needs it, and returns when it is next due.
func (c *Crawler) visit(ctx context.Context, siteID string, pace *rate.Limiter, wanted candidate) (due time.Time, err error) {
	now := c.Collector.Now()
	due = now.Add(failureRest)
	view, err := c.Catalog.View(ctx)
	if err != nil {
		return due, err
	}
	site, found := catalog.Sites.Get(view, siteID)
	if !found || site.Removed {
		return due, nil
	}
	calendar := site.Calendar()
	e := errand{c, site, rules.Of(site.Current()), calendar.Zone, pace}
	page, err := e.lookup(ctx, wanted.page)
	switch {
	case err != nil:
		return due, err
	case page.Trust() > model.TrustCrawler: // the publisher sends its metadata
		return now.Add(undatedRest), nil
	case now.Before(rest(page.Metas, page.Crawled())): // before a restart, or by another worker
		return rest(page.Metas, page.Crawled()), nil
	}
	key, metas, err := e.read(ctx, wanted, page)
	if errors.Is(err, errNotAnArticle) {
		return now.Add(undatedRest), nil
	}
	if err == nil {
		err = e.record(ctx, page, key, metas)
	}
	if err != nil {
		return due, err
	}
	return rest(metas, c.Collector.Now()), nil
}

func (e errand) lookup(ctx context.Context, key string) (pages.Page, error) {
	found, err := pages.Lookup(ctx, e.Store, e.site.ID, []string{key})
	if err != nil {
		return pages.Page{}, err
	}
	return found[0], nil
}

// read returns the key and the metadata of the article that a candidate is, or is a copy of.
func (e errand) read(ctx context.Context, wanted candidate, known pages.Page) (key string, metas model.Metas, err error) {
	key, head, err := e.readHead(ctx, address(wanted))
	if err != nil {
		return "", metas, err
	}
	// It was sent to a sign-in page, a landing page or the home page.
	if key != wanted.page && (head.PageType != "post" || head.PubDate.IsZero() && !known.Metas.PubDate.IsZero()) {
		return "", metas, errNotAnArticle
	}
	if head.Link != "" && head.PageType == "post" {
		// A copy, such as AMP's, often says less than the original. If that is out of reach, the copy stays as it was.
		switch originalKey, original, err := e.readHead(ctx, head.Link); {
		case err == nil && original.Link == "" && original.PageType == "post":
			return originalKey, original.Metas, nil
		case err != nil && known.AliasOf != "":
			return "", metas, err
		}
	}
	return key, head.Metas, nil
}

// address keeps the scheme, host and path that the reader used, and of the query only what names the page.
func address(wanted candidate) string {
	used, err := url.Parse(wanted.url)
	if err != nil || used.Host == "" || used.Scheme == "" {
		return wanted.page
	}
	_, query, _ := strings.Cut(wanted.page, "?")
	used.RawQuery = escapeQuery(query)
	return used.String()
}

// escapeQuery encodes again the spaces and letters that a page's key shows decoded.
func escapeQuery(query string) string {
	var escaped strings.Builder
	for _, b := range []byte(query) {
		if b <= ' ' || b > '~' {
			escaped.WriteString(url.PathEscape(string([]byte{b})))
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

// readHead returns the key of the page at which redirects end, and its head, with a Link only if that is to another.
func (e errand) readHead(ctx context.Context, address string) (key string, head metadata.Head, err error) {
	final, tags, err := e.fetchTags(ctx, address)
	if err != nil {
		return "", head, err
	}
	if head = metadata.Read(final, tags, e.zone); head.Empty() {
		return "", head, errNotAnArticle
	}
	head.Link = metadata.Resolve(e.rules, final, head.Link)
	link, err := e.rules.Link(final)
	return link.Page, head, err
}

// record describes the article, and makes the visited page its alias if it is a copy, or no longer one.
func (e errand) record(ctx context.Context, visited pages.Page, key string, metas model.Metas) error {
	describe := func(key string, metas model.Metas) error {
		return e.Collector.Describe(ctx, e.site, key, metas, model.TrustCrawler)
	}
	if visited.AliasOf != "" && visited.AliasOf != key {
		former, err := e.lookup(ctx, visited.AliasOf)
		if err == nil && former.Trust() == model.TrustCrawler {
			former.Metas.Aliases = slices.DeleteFunc(former.Metas.Aliases, func(alias string) bool { return alias == visited.Key })
			err = describe(former.Key, former.Metas)
		}
		if err != nil {
			return err
		}
	}
	article, err := e.lookup(ctx, key)
	if len(metas.Authors)+len(metas.Section)+len(metas.Tags) == 0 { // a script may add them, which only the tracker sees
		metas.Authors, metas.Section, metas.Tags = article.Metas.Authors, article.Metas.Section, article.Metas.Tags
	}
	switch known := article.Metas.Aliases; {
	case err != nil:
		return err
	case article.Metas.PageType == "post" && metas.PageType != "post":
		return nil // the server sent a single-page app's empty shell, or a challenge for robots
	case key == visited.Key || slices.Contains(known, visited.Key):
		metas.Aliases = known
	case article.Trust() > model.TrustCrawler || len(known) >= model.MaxAliases:
		key = visited.Key
	default:
		metas.Aliases = append(known, visited.Key)
	}
	return describe(key, metas)
}
