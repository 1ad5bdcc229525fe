package naive

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// Client talks to a server's REST API.
type Client struct{ URL, Token string }

// Refusal is an answer whose status is not 2xx.
type Refusal struct {
	Status int
	Body   string
}

func (r *Refusal) Error() string { return fmt.Sprintf("status %d: %s", r.Status, r.Body) }

// Do sends a request for a path under /api/v1, and returns the answer's body or a *Refusal.
func (c Client) Do(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL+"/api/v1"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		return nil, &Refusal{response.StatusCode, string(answer)}
	}
	return answer, err
}

func (c Client) call(ctx context.Context, method, path string, body, answer any) error {
	var sent []byte
	if body != nil {
		var err error
		if sent, err = json.Marshal(body); err != nil {
			return err
		}
	}
	received, err := c.Do(ctx, method, path, sent)
	if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(received, answer)
}

// AddSite creates a site for a customer, or for the default one, and returns its empty record.
func (c Client) AddSite(ctx context.Context, domain, zone, customer string) (*Site, error) {
	location, err := time.LoadLocation(zone)
	if err != nil {
		return nil, err
	}
	wanted := map[string]string{"domain": domain, "timezone": zone, "customer": customer}
	return &Site{Domain: domain, Zone: location}, c.call(ctx, http.MethodPost, "/sites", wanted, nil)
}

// Post sends events in one request, and fails if any is rejected. It records nothing, so that a
// caller who retries through crashes can decide what was acknowledged.
func (c Client) Post(ctx context.Context, domain string, events []Event) error {
	var receipt struct {
		Accepted, Skipped int
		Rejected          []any
	}
	err := c.call(ctx, http.MethodPost, "/sites/"+domain+"/events", events, &receipt)
	if err == nil && receipt.Accepted+receipt.Skipped != len(events) {
		err = fmt.Errorf("%d events were sent, and the receipt says %+v", len(events), receipt)
	}
	return err
}

// Send posts any number of events, and records those that were acknowledged.
func (c Client) Send(ctx context.Context, site *Site, events ...Event) error {
	for batch := range slices.Chunk(events, 2000) {
		if err := c.Post(ctx, site.Domain, batch); err != nil {
			return err
		}
		site.Add(batch...)
	}
	return nil
}

// Edit sets a page's metadata, and records it.
func (c Client) Edit(ctx context.Context, site *Site, page string, metas Metas) error {
	err := c.call(ctx, http.MethodPut, "/sites/"+site.Domain+"/pages", map[string]any{"url": page, "metas": metas}, nil)
	if err == nil {
		site.Edit(page, metas)
	}
	return err
}

// Sync returns once the sites' reports reflect all that was acknowledged.
func (c Client) Sync(ctx context.Context, sites ...*Site) error {
	for _, site := range sites {
		if err := c.call(ctx, http.MethodPost, "/sites/"+site.Domain+"/sync", nil, nil); err != nil {
			return err
		}
	}
	return nil
}

// Question is a request for a report.
type Question struct {
	Sites    []*Site
	Customer string // if set, the report spans this customer, all of whose sites are in Sites

	Report string // top, details or timeline
	Thing  string
	Key    string // for details

	From, To       string // From is required; an empty To is now
	PubFrom, PubTo string
	Filters        map[string][]string // keys by thing, and page_type
	Typed          map[string]string   // another spelling to send for a key
	Sort, Interval string
	Limit          int
	MorePages      int  // how many times to follow `next`
	CSV            bool // also check the export of a ranking
}

// Path returns the question's address under /api/v1.
func (q Question) Path() string {
	values := url.Values{}
	spell := func(name, key string) {
		if typed, ok := q.Typed[key]; ok {
			key = typed
		}
		if key != "" {
			values.Add(name, key)
		}
	}
	for name, value := range map[string]string{
		"key": q.Key, "from": q.From, "to": q.To, "pub_from": q.PubFrom, "pub_to": q.PubTo, "sort": q.Sort, "interval": q.Interval,
	} {
		spell(name, value)
	}
	for thing, keys := range q.Filters {
		for _, key := range keys {
			spell(thing, key)
		}
	}
	if q.Limit > 0 {
		values.Set("limit", strconv.Itoa(q.Limit))
	}
	path := "/sites/" + q.Sites[0].Domain + "/" + q.Report
	if q.Customer != "" {
		path = "/customers/" + url.PathEscape(q.Customer) + "/" + q.Report
	}
	if q.Thing != "" {
		path += "/" + q.Thing
	}
	return path + "?" + values.Encode()
}

// Answer is any report.
type Answer struct {
	From       time.Time        `json:"from"`
	To         time.Time        `json:"to"`
	Settling   bool             `json:"settling"`
	Totals     Figures          `json:"totals"`
	Rows       []Row            `json:"rows"`
	Next       *string          `json:"next"`
	Interval   string           `json:"interval"`
	Key        string           `json:"key"`
	Metas      *Metas           `json:"metas"`
	Timeline   []Row            `json:"timeline"`
	Breakdowns map[string][]Row `json:"breakdowns"`
}

// Ask returns the server's answer, with the rows of all the pages that the question asks for.
func (c Client) Ask(ctx context.Context, q Question) (answer Answer, err error) {
	err = c.call(ctx, http.MethodGet, q.Path(), nil, &answer)
	for page := 0; err == nil && answer.Next != nil && page < q.MorePages; page++ {
		var more Answer
		err = c.call(ctx, http.MethodGet, q.Path()+"&cursor="+url.QueryEscape(*answer.Next), nil, &more)
		if err == nil && len(more.Rows) == 0 {
			err = fmt.Errorf("page %d has a next, and the page after it has no rows", page+1)
		}
		answer.Rows, answer.Next = append(answer.Rows, more.Rows...), more.Next
	}
	return answer, err
}

// Export returns the rows of a ranking's CSV file, whose first column is the key.
func (c Client) Export(ctx context.Context, q Question) (rows []Row, err error) {
	body, err := c.Do(ctx, http.MethodGet, q.Path()+"&format=csv", nil)
	if err != nil {
		return nil, err
	}
	records, err := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(body, []byte("\uFEFF")))).ReadAll()
	if err != nil || len(records) == 0 {
		return nil, fmt.Errorf("the export is no table: %.200q", body)
	}
	for _, record := range records[1:] {
		row := Row{Key: record[0]}
		for _, metric := range Sorts {
			column := slices.Index(records[0], metric)
			if column < 0 {
				return nil, fmt.Errorf("the export has no column %s: %q", metric, records[0])
			}
			if *row.field(metric), err = strconv.ParseInt(record[column], 10, 64); err != nil {
				return nil, err
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}
