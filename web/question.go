package web

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"byline/internal/model"
	"byline/internal/newsroom"
	"byline/internal/query"
)

// The dashboard's own parameters. The others are the API's.
const (
	rangeParam   = "range"   // a preset, so that a bookmark of "last 30 days" stays that
	compareParam = "compare" // "off" hides the previous period
	skipParam    = "skip"    // rows on the earlier pages of a table
)

// option is one of several links, of which one may be current.
type option struct {
	Label, URL string
	Current    bool
}

// preset is a range that moves with the calendar.
type preset struct{ name, label, from, to string }

func (v *visit) presets() []preset {
	now, today := v.Now, v.Desk.LatestDate(v.Scope.sites)
	dayStart, dayEnd := newsroom.WholeDay(v.Scope.sites, model.Date(now))
	eveStart, eveEnd := newsroom.WholeDay(v.Scope.sites, model.Date(now)-1)
	month := model.Date(now) - model.Day(now.Day()-1)
	nextHour := time.UnixMilli(model.Calendar{Zone: now.Location()}.HourStart(now.UnixMilli())).Add(time.Hour).UTC()
	monthsBack := func(n int) string { return model.Date(month.UTC().AddDate(0, -n, 0)).String() }
	return []preset{
		{"today", "Today", dayStart, dayEnd},
		{"yesterday", "Yesterday", eveStart, eveEnd},
		{"24h", "Last 24 hours", nextHour.Add(-24 * time.Hour).Format(time.RFC3339), nextHour.Format(time.RFC3339)},
		{"", "Last 7 days", (today - 6).String(), today.String()},
		{"30d", "Last 30 days", (today - 29).String(), today.String()},
		{"month", "This month", month.String(), today.String()},
		{"last-month", "Last month", monthsBack(1), (month - 1).String()},
		{"year", "Last 12 months", monthsBack(11), today.String()},
	}
}

// readQuestion reads the page's question from its URL. also names the parameters that it takes beside filters and the range.
func (v *visit) readQuestion(also ...string) (err error) {
	if v.question, err = query.Parse(v.Params, append(also, "sort", rangeParam, compareParam)...); err != nil {
		return err
	}
	v.question.Sites = v.Scope.sites
	if v.question.From != "" || v.question.To != "" {
		return nil
	}
	for _, preset := range v.presets() {
		if preset.name == v.Params.Get(rangeParam) {
			v.question.From, v.question.To = preset.from, preset.to
			return nil
		}
	}
	return model.Errorf(model.Invalid, "unknown range %q", v.Params.Get(rangeParam))
}

// metric is what the page's charts show and its lists rank by.
func (v *visit) metric() model.Metric { return cmp.Or(v.question.Sort, model.PageViews) }

// rangeMenu is the control that chooses a range.
type rangeMenu struct {
	Label    string
	Presets  []option
	From, To string // dates, for the form
}

// RangeMenu returns the page's range, and the others to choose from.
func (v *visit) RangeMenu() rangeMenu {
	from, to := v.question.From, v.question.To
	menu := rangeMenu{Label: spellRange(from, to), From: onlyDate(from), To: onlyDate(to)}
	for _, preset := range v.presets() {
		current := !v.Params.Has("from") && !v.Params.Has("to") && preset.name == v.Params.Get(rangeParam)
		if current {
			menu.Label = preset.label
		}
		menu.Presets = append(menu.Presets, option{preset.label, v.Here(rangeParam, preset.name, "from", "", "to", "", "interval", ""), current})
	}
	return menu
}

func onlyDate(text string) string {
	if _, err := time.Parse(time.DateOnly, text); err != nil {
		return ""
	}
	return text
}

func spellRange(from, to string) string {
	spell := func(text string) string {
		if date, err := time.Parse(time.DateOnly, text); err == nil {
			return date.Format(dateLayout)
		}
		return text
	}
	switch {
	case from == to:
		return spell(from)
	case from == "":
		return "Up to " + spell(to)
	case to == "":
		return "Since " + spell(from)
	}
	return spell(from) + " – " + spell(to)
}

// filterNames lists the parameters that narrow a report.
func filterNames() []string {
	var names []string
	for _, thing := range model.Things {
		names = append(names, string(thing))
	}
	return append(names, string(model.SiteThing), "page_type", "pub_from", "pub_to")
}

func (v *visit) only(names ...string) url.Values {
	params := maps.Clone(v.Params)
	maps.DeleteFunc(params, func(name string, _ []string) bool { return !slices.Contains(names, name) })
	return params
}

// Kept returns the page's parameters less some, for a form that sets those.
func (v *visit) Kept(except ...string) url.Values {
	params := maps.Clone(v.Params)
	for _, name := range append(except, skipParam) {
		params.Del(name)
	}
	return params
}

// Link returns the URL of one of the scope's reports, with this page's filters, range and metric.
func (v *visit) Link(page string, changes ...string) string {
	params := v.only(append(filterNames(), "from", "to", "sort", rangeParam, compareParam)...)
	return link(v.Home().Path+page, params, changes...)
}

// NowLink returns the URL of a live screen, with this page's filters.
func (v *visit) NowLink(page string) string {
	return link(v.Home().Path+page, v.only(append(filterNames(), windowParam)...))
}

// Switch returns the URL of this page, or the nearest one, in another scope. Filters stay behind.
func (v *visit) Switch(to scope) string {
	if v.Tab != "history" {
		return to.Path
	}
	return link(to.Path+"/history", v.only("from", "to", "sort", rangeParam, compareParam))
}

// chip is a filter that is in force. Its URL removes it.
type chip struct{ Name, Value, URL string }

// Chips lists the page's filters.
func (v *visit) Chips() (chips []chip) {
	for _, name := range filterNames() {
		for i, value := range v.Params[name] {
			rest := v.Kept()
			rest[name] = slices.Delete(slices.Clone(rest[name]), i, i+1)
			if len(rest[name]) == 0 {
				rest.Del(name)
			}
			chips = append(chips, chip{filterLabel(name), keyLabel(model.Thing(name), value), link(v.r.URL.EscapedPath(), rest)})
		}
	}
	return chips
}

// FilterNames lists what the filter form offers.
func (v *visit) FilterNames() []string {
	return slices.DeleteFunc(filterNames(), func(name string) bool {
		return name == string(model.SiteThing) && !v.Scope.All || v.isAbout(model.Thing(name))
	})
}

// Suggestions returns the URL of the table that has a filter's likeliest values, if there is one.
func (v *visit) Suggestions(name string) string {
	if _, err := query.ParseThing(name); err != nil {
		return ""
	}
	return v.Link("/top/"+name, name, "")
}

// addTypedFilter turns the filter form's fields into a filter. It returns the URL to go to, if they were sent.
func (v *visit) addTypedFilter() (string, bool) {
	name, value := v.Params.Get("filter"), strings.TrimSpace(v.Params.Get("is"))
	if !slices.Contains(filterNames(), name) {
		return "", false
	}
	if model.Vocabulary[model.Thing(name)] != nil {
		value = strings.ToLower(value)
	}
	params := v.Kept("filter", "is")
	if strings.HasPrefix(name, "pub_") { // a date has one value
		params.Del(name)
	}
	if value != "" && !slices.Contains(params[name], value) {
		params.Add(name, value)
	}
	return link(v.r.URL.EscapedPath(), params), true
}

// report returns the handler of a page that asks a question. also names its own parameters.
func report(tab string, page func(*visit) error, also ...string) func(*visit) error {
	return func(v *visit) error {
		if filtered, typed := v.addTypedFilter(); typed {
			return v.redirect(filtered)
		}
		if err := v.readQuestion(slices.Clip(also)...); err != nil {
			return err
		}
		v.Tab = tab
		return page(v)
	}
}
