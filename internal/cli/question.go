package cli

import (
	"context"
	"io"
	"maps"
	"net/url"
	"time"

	"byline/api"
	"byline/internal/client"
	"byline/internal/model"
	"byline/internal/query"
)

// Question holds the flags that all reports share.
type Question struct {
	OwnerRemote
	From    string `help:"A date in the site's zone, an RFC 3339 instant, or a span back from now (30m, 24h, 7d). Default: the last 7 days."`
	To      string `help:"A date, included, or an instant, excluded."`
	CSV     bool   `help:"Print every row as CSV."`
	Explain bool   `help:"Show the searches that the answer needed."`
	Filters `group:"Filters (the same twice means either)"`
}

// Filters narrow a report. Their values may hold commas.
type Filters struct {
	Page        []string `sep:"none" placeholder:"URL"`
	Author      []string `sep:"none" placeholder:"NAME"`
	Section     []string `sep:"none" placeholder:"NAME"`
	Tag         []string `sep:"none" placeholder:"NAME"`
	Referrer    []string `sep:"none" placeholder:"NAME" help:"A source, such as Google, or a host."`
	Channel     []string `placeholder:"NAME" help:"search, social, ai, email, aggregator, internal, direct or other."`
	Campaign    []string `sep:"none" placeholder:"NAME"`
	Country     []string `placeholder:"CODE"`
	Device      []string `placeholder:"NAME" help:"desktop, mobile, tablet or other."`
	VisitorType []string `placeholder:"NAME" help:"new, returning or unknown."`
	Segment     []string `sep:"none" placeholder:"NAME"`
	PageType    []string `placeholder:"NAME" help:"post or index."`
	PubFrom     string   `placeholder:"FROM" help:"Articles published from then on."`
	PubTo       string   `placeholder:"TO" help:"Articles published up to then."`
}

// values returns the question, with a command's own parameters, as the API takes it.
func (q *Question) values(own map[string]string) url.Values {
	values := params(map[string]string{"from": q.From, "to": q.To, "pub_from": q.PubFrom, "pub_to": q.PubTo})
	maps.Copy(values, params(own))
	for thing, filter := range map[model.Thing][]string{
		model.Page: q.Page, model.Author: q.Author, model.Section: q.Section, model.Tag: q.Tag, model.Referrer: q.Referrer,
		model.Channel: q.Channel, model.Campaign: q.Campaign, model.Country: q.Country, model.Device: q.Device,
		model.VisitorType: q.VisitorType, model.Segment: q.Segment,
	} {
		values[string(thing)] = filter
	}
	values["page_type"] = q.PageType
	if q.Customer != "" && q.Site != "" {
		values.Set(string(model.SiteThing), q.Site)
	}
	if q.Explain {
		values.Set("explain", "true")
	}
	return values
}

// report asks the route below the site or customer, and prints the answer as CSV, as JSON or by show.
func report[T any](ctx context.Context, console *Console, q *Question, route string, own map[string]string, show func(*T) error) error {
	server, err := q.ConnectToOwner(ctx)
	if err != nil {
		return err
	}
	owner := client.Site(q.Site)
	if q.Customer != "" {
		owner = client.Customer(q.Customer)
	}
	if q.From == "" && q.To == "" {
		if err := q.widenIfEmpty(ctx, console, server, owner); err != nil {
			return err
		}
	}
	call := client.Request{Path: string(owner) + route, Query: q.values(own)}
	if q.CSV {
		call.Query.Set("format", "csv")
	}
	if q.CSV || q.JSON {
		return download(ctx, server, call, console.Out)
	}
	answer, err := client.Fetch[T](ctx, server, call)
	if err != nil {
		return err
	}
	return show(&answer)
}

// widenIfEmpty takes the whole span of a site that has only older events, as after an import of history.
func (q *Question) widenIfEmpty(ctx context.Context, console *Console, server *client.Client, owner client.Owner) error {
	recent, err := server.Timeline(ctx, owner, url.Values{"interval": {string(query.Day)}})
	if err != nil || recent.Totals != (query.Figures{}) {
		return err
	}
	span, err := client.Fetch[api.Span](ctx, server, client.Request{Path: string(owner) + "/span"})
	switch {
	case err != nil:
		return err
	case span.From == "":
		console.Note("There are no events yet: add the tracker, or use `byline import`.")
	case span.From < recent.From.Format(time.DateOnly):
		console.Note("The last 7 days have no events, so this covers all there are: --from %s --to %s.", span.From, span.To)
		q.From, q.To = span.From, span.To
	}
	return nil
}

func download(ctx context.Context, server *client.Client, call client.Request, to io.Writer) error {
	body, err := server.Open(ctx, call)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(to, body)
	return err
}
