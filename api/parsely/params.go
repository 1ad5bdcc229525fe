package parsely

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"byline/internal/model"
	"byline/internal/query"
)

const (
	defaultLimit  = 10
	maxLimit      = 2000 // the most that Parse.ly's WordPress plug-in asks for
	maxPage       = 1_000_000
	defaultPeriod = "3d"
)

// call is one request, from a caller who may read the site.
type call struct {
	API
	request *http.Request
	params  url.Values
	site    model.Site

	question    query.Question
	limit, page int
}

var filterParams = map[string]model.Thing{
	"author": model.Author, "section": model.Section, "tag": model.Tag, "segment": model.Segment,
	"domain": model.Referrer, "campaign_id": model.Campaign, "urls": model.Page,
}

// otherParams are the rest that a request may have. Any other is refused, as it may be a filter.
// The last few change no figure: jQuery adds _, and recommendation widgets a reader's uuid and a strategy.
var otherParams = strings.Fields(`apikey secret callback period_start period_end days time pub_date_start pub_date_end
	limit page sort boost url q itm_source _ uuid strategy`)

// routesOf has the parameters that only some routes read, and that would pass for a filter on the others.
var routesOf = map[string]*regexp.Regexp{"url": regexp.MustCompile(`/(post/detail|related)/?$|^/v2/shares/`), "q": regexp.MustCompile(`/search/?$`)}

func (c *call) readParams() (err error) {
	c.question.Sites = []model.Site{c.site}
	for _, name := range slices.Sorted(maps.Keys(c.params)) {
		values := slices.DeleteFunc(slices.Clone(c.params[name]), func(value string) bool { return value == "" })
		list, _, _ := strings.Cut(name, "[") // PHP writes tag[0]=a&tag[1]=b
		switch thing, isFilter := filterParams[list]; {
		case len(values) == 0:
		case isFilter:
			if c.question.Filters == nil {
				c.question.Filters = map[model.Thing][]string{}
			}
			c.question.Filters[thing] = append(c.question.Filters[thing], values...)
		case !slices.Contains(otherParams, name):
			return invalid("Byline does not take the parameter %q: it filters by %s", name, strings.Join(slices.Sorted(maps.Keys(filterParams)), ", "))
		case routesOf[name] != nil && !routesOf[name].MatchString(c.request.URL.Path):
			return invalid("this route does not take the parameter %q: to filter by post, use urls", name)
		case len(c.params[name]) > 1:
			return invalid("the parameter %q is given more than once", name)
		}
	}
	if callback := c.params.Get("callback"); callback != "" && !callbackName.MatchString(callback) {
		return invalid("callback must be the name of a function")
	}
	if c.limit, err = c.number("limit", defaultLimit, maxLimit); err != nil {
		return err
	}
	if c.page, err = c.number("page", 1, maxPage); err != nil {
		return err
	}
	return c.readTimes()
}

func (c *call) number(name string, otherwise, most int) (int, error) {
	text := c.params.Get(name)
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return 0, invalid("%s %q is not a number from 1 to %d", name, text, most)
	}
	return n, nil
}

func (c *call) required(name string) (string, error) {
	value := strings.TrimSpace(c.params.Get(name))
	if value == "" {
		return "", invalid("the parameter %q is required", name)
	}
	return value, nil
}

// narrow adds a filter that the path or the sort implies.
func (c *call) narrow(thing model.Thing, values ...string) error {
	if _, filtered := c.question.Filters[thing]; filtered {
		return invalid("the request chooses the %s twice: in its path, sort or parameters", thing)
	}
	c.question = c.question.With(thing, values...)
	return nil
}

func (c *call) readTimes() error {
	calendar := c.site.Calendar()
	q := &c.question
	var legacy string
	for _, bound := range []struct {
		name string
		into *string
	}{{"period_start", &q.From}, {"period_end", &q.To}, {"pub_date_start", &q.PubFrom}, {"pub_date_end", &q.PubTo}, {"time", &legacy}} {
		var ok bool
		text := c.params.Get(bound.name)
		if *bound.into, ok = respellTime(text, strings.HasSuffix(bound.name, "_end"), calendar.Zone); !ok {
			return invalid("%s %q is not YYYY-MM-DD or YYYY-MM-DDThh:mm, with or without ±hh:mm, or a span such as 10m, 24h, 7d or 2w", bound.name, text)
		}
	}
	const maxDays = 99_999 // the longest span that a question takes
	days, err := c.number("days", 0, maxDays)
	if days > 0 {
		legacy = cmp.Or(legacy, strconv.Itoa(days)+"d")
	}
	// python-parsely sends days even beside a period.
	q.From = cmp.Or(q.From, legacy, defaultPeriod)
	return err
}

var (
	relativeTime = regexp.MustCompile(`^\d{1,5}[mhdw]$`)
	// An offset's plus sign becomes a space unless it was escaped.
	absoluteTime = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d)(:\d\d)?)?(Z|[-+ ]\d\d:\d\d)?$`)
)

// respellTime turns one of Parse.ly's times into one of a question's.
func respellTime(text string, isEnd bool, zone *time.Location) (respelled string, ok bool) {
	parts := absoluteTime.FindStringSubmatch(text)
	if parts == nil {
		return text, text == "" || relativeTime.MatchString(text)
	}
	date, clock, seconds, offset := parts[1], parts[2], parts[3], strings.Replace(parts[4], " ", "+", 1)
	// Parse.ly takes an end date for 23:59, and means the whole day by both.
	wholeDay := clock == "" || isEnd && clock == "23:59"
	if wholeDay {
		clock, seconds = "00:00", ""
	}
	layout := "2006-01-02T15:04:05"
	if offset != "" {
		layout = time.RFC3339
	}
	t, err := time.ParseInLocation(layout, date+"T"+clock+cmp.Or(seconds, ":00")+offset, zone)
	switch {
	case wholeDay && offset == "":
		return date, err == nil
	case wholeDay && isEnd:
		t = t.Add(24 * time.Hour)
	}
	return t.UTC().Format(time.RFC3339), err == nil
}

func invalid(format string, args ...any) error { return model.Errorf(model.Invalid, format, args...) }
