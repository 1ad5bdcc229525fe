package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// A bulk gives up after this many tries in a row that stored nothing. Its caller keeps the work.
const fruitlessBulkTries = 4

// Bulk is a list of writes to one index. Each has an id and an external version, so sending one
// again is harmless, and an older write never replaces a newer one.
type Bulk struct {
	body strings.Builder
	ends []int
}

// Put adds a document, which is JSON on one line. The id needs no escaping.
func (b *Bulk) Put(id []byte, version int64, document []byte) {
	var digits [20]byte
	b.body.Grow(len(id) + len(document) + 96)
	b.body.WriteString(`{"index":{"_id":"`)
	b.body.Write(id)
	b.body.WriteString(`","version_type":"external","version":`)
	b.body.Write(strconv.AppendInt(digits[:0], version, 10))
	b.body.WriteString("}}\n")
	b.body.Write(document)
	b.body.WriteByte('\n')
	b.ends = append(b.ends, b.body.Len())
}

// Delete adds a deletion. The engine soon forgets it, so it suits only what nothing writes any more.
func (b *Bulk) Delete(id string) {
	fmt.Fprintf(&b.body, `{"delete":{"_id":%q}}`+"\n", id)
	b.ends = append(b.ends, b.body.Len())
}

type bulkItem struct {
	Status int
	Error  *Refusal
}

// Write returns nil once the engine has durably stored every write, or holds a newer one.
// It writes only through an alias, so it never brings a deleted index back.
func (c *Client) Write(ctx context.Context, alias string, bulk *Bulk) error {
	path := "/" + alias + "/_bulk?require_alias=true&timeout=10s&filter_path=errors,items.*.status,items.*.error.type,items.*.error.reason"
	for fruitless := 0; ; fruitless++ {
		refused, err := c.write(ctx, path, bulk)
		if err == nil || Refused(err, IndexNotFound) {
			return err
		}
		if len(refused.ends) < len(bulk.ends) {
			fruitless = 0
		}
		if bulk = refused; fruitless >= fruitlessBulkTries || !pause(ctx, fruitless) {
			return err
		}
	}
}

// write returns the writes that must be sent again, and why.
func (c *Client) write(ctx context.Context, path string, bulk *Bulk) (*Bulk, error) {
	var reply struct {
		Errors *bool
		Items  json.RawMessage
	}
	body := bulk.body.String()
	if err := c.Do(ctx, http.MethodPost, path, body, &reply); err != nil {
		return bulk, err
	}
	if reply.Errors != nil && !*reply.Errors {
		return nil, nil
	}
	var items []struct{ Index, Delete bulkItem }
	if err := json.Unmarshal(reply.Items, &items); err != nil || len(items) != len(bulk.ends) {
		return bulk, unavailable(fmt.Errorf("it answered for %d of %d documents", len(items), len(bulk.ends)))
	}
	var (
		refused Bulk
		cause   error
		start   int
	)
	for i, end := range bulk.ends {
		item := cmp.Or(items[i].Index, items[i].Delete)
		absent := items[i].Delete.Status == http.StatusNotFound && item.Error == nil
		if item.Status/100 != 2 && item.Status != http.StatusConflict && !absent {
			refused.body.WriteString(body[start:end])
			refused.ends = append(refused.ends, refused.body.Len())
			if cause == nil {
				cause = unavailable(cmp.Or(item.Error, &Refusal{Type: fmt.Sprint("status ", item.Status)}))
			}
		}
		start = end
	}
	return &refused, cause
}

// Refresh makes all that was written to the indices searchable, on every copy.
func (c *Client) Refresh(ctx context.Context, aliases ...string) error {
	const perRequest = 30 // keeps the request line under the engine's 4 KB
	for len(aliases) > 0 {
		var reply struct {
			Shards shardCount `json:"_shards"`
		}
		some := aliases[:min(perRequest, len(aliases))]
		if err := c.Do(ctx, http.MethodPost, "/"+strings.Join(some, ",")+"/_refresh", nil, &reply); err != nil {
			return err
		}
		if reply.Shards.Failed > 0 || reply.Shards.Successful < len(some) {
			return unavailable(fmt.Errorf("it refreshed %d of %d shards", reply.Shards.Successful, reply.Shards.Total))
		}
		aliases = aliases[len(some):]
	}
	return nil
}

// Purge deletes the documents that match a query. Not every distribution has _delete_by_query.
func (c *Client) Purge(ctx context.Context, alias string, query Object) error {
	for {
		if err := c.Refresh(ctx, alias); err != nil {
			return err
		}
		results, err := c.Search(ctx, Search{Indices: []string{alias}, Body: Object{"query": query, "size": MaxHits, "sort": "_doc"}})
		if err != nil || len(results[0].Hits.Hits) == 0 {
			return err
		}
		var deletions Bulk
		for _, hit := range results[0].Hits.Hits {
			deletions.Delete(hit.ID)
		}
		if err := c.Write(ctx, alias, &deletions); err != nil {
			return err
		}
	}
}
