package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"byline/internal/catalog"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store"
	"byline/internal/vault"
	"byline/migrations"
)

// The mark says which backup an installation came from, and whether all of it has arrived.
// Each attempt raises its version, which stops any earlier attempt that still runs.
const markPartition, markKey = "restore", "mark"

type mark struct {
	Backup string `json:"backup"`
	Done   bool   `json:"done"`

	version int64
}

var errOvertaken = errors.New("another node has taken over the restore: start this one again when that has finished")

func readMark(ctx context.Context, s store.Store) (m mark, err error) {
	version, rows, err := s.Load(ctx, markPartition, markKey)
	if err == nil && rows[0] != nil {
		err = json.Unmarshal(rows[0], &m)
	}
	m.version = version
	return m, err
}

func (m *mark) write(ctx context.Context, s store.Store) error {
	value, err := json.Marshal(m)
	if err == nil {
		err = s.Swap(ctx, markPartition, m.version, map[string][]byte{markKey: value})
	}
	if m.version++; errors.Is(err, store.ErrConflict) {
		return errOvertaken
	}
	return err
}

// CheckWhole fails if a restore into the store was begun and has not finished.
func CheckWhole(ctx context.Context, s store.Store) error {
	m, err := readMark(ctx, s)
	if err == nil && m.Backup != "" && !m.Done {
		err = model.Errorf(model.Conflict, "a restore has not finished here: wait for it, or start again with the same --restore")
	}
	return err
}

// Restore fills an empty store from the backup in a directory. It writes nothing unless the whole backup
// is sound and the vault opens it. Repeating it finishes an interrupted restore, and leaves a finished one alone.
func Restore(ctx context.Context, dir string, s store.Store, v *vault.Vault) (Summary, error) {
	r := &restorer{store: s, vault: v, catalog: map[string][]byte{}}
	summary, err := readDir(dir, func(kind kind, sealed []byte) error {
		if kind != catalogPart {
			return ctx.Err()
		}
		rows, err := openRows(openBox(), sealed)
		for _, row := range rows {
			r.catalog[row.Key] = row.Value
		}
		return err
	})
	if err != nil {
		return summary, err
	}
	r.view = catalog.ViewOf(r.catalog)
	if err := migrations.CheckCatalog(r.view); err != nil {
		return summary, err
	}
	for _, customer := range catalog.Customers.List(r.view) {
		if _, err := v.Box(customer); err != nil {
			return summary, fmt.Errorf("the backup in %s: %w", dir, err)
		}
	}
	if err := r.begin(ctx, summary.ID); err != nil || r.mark.Done {
		return summary, err
	}
	if _, err := readDir(dir, func(kind kind, sealed []byte) error { return r.apply(ctx, kind, sealed) }); err != nil {
		return summary, err
	}
	if err := r.writeCatalog(ctx); err != nil {
		return summary, err
	}
	r.mark.Done = true
	return summary, r.mark.write(ctx, s)
}

type restorer struct {
	store   store.Store
	vault   *vault.Vault
	catalog map[string][]byte
	view    *catalog.View
	mark    mark

	// Of the site whose parts are being read.
	ledger *ledger.Writer
	box    vault.Box
}

func (r *restorer) begin(ctx context.Context, backupID string) (err error) {
	if r.mark, err = readMark(ctx, r.store); err != nil {
		return err
	}
	if r.mark.Backup != backupID {
		present, err := catalog.New(r.store, r.vault, nil).Latest(ctx)
		if err != nil {
			return err
		}
		if r.mark.Backup != "" || len(catalog.Customers.List(present)) > 0 {
			return model.Errorf(model.Conflict, "this installation is not empty: restore into a new data directory or keyspace")
		}
	}
	if r.mark.Backup = backupID; r.mark.Done {
		return nil
	}
	return r.mark.write(ctx, r.store)
}

// confirm is called between reading a partition's version and swapping it, so that an attempt
// which was overtaken cannot undo what has happened since.
func (r *restorer) confirm(ctx context.Context) error {
	latest, err := readMark(ctx, r.store)
	if err == nil && latest.version != r.mark.version {
		return errOvertaken
	}
	return err
}

func (r *restorer) apply(ctx context.Context, kind kind, sealed []byte) error {
	switch kind {
	case sitePart:
		return r.beginSite(ctx, sealed)
	case plainPart:
		rows, err := openRows(r.box, sealed)
		if err != nil {
			return err
		}
		return r.store.Write(ctx, r.ledger.Stamp(), rows)
	case ledgerPart:
		rows, err := openRows(r.box, sealed)
		return r.ledger.Update(ctx, func(tx *ledger.Tx) error {
			for _, row := range rows {
				tx.Rows[row.Key] = row.Value
			}
			return err
		})
	case headPart:
		return r.ledger.Update(ctx, func(tx *ledger.Tx) error {
			epoch := tx.Epoch // which orders this store's stamps
			err := openJSON(r.box, sealed, tx.Head)
			tx.Epoch, tx.Restore = max(tx.Epoch, epoch), model.NewID()
			return err
		})
	}
	return nil
}

func (r *restorer) beginSite(ctx context.Context, sealed []byte) error {
	id, err := openBox().Open(sealed)
	if err != nil {
		return err
	}
	site, _ := catalog.Sites.Get(r.view, string(id))
	customer, _ := catalog.Customers.Get(r.view, site.CustomerID)
	if r.box, err = r.vault.Box(customer); err != nil {
		return err
	}
	if r.ledger, err = ledger.Take(ctx, r.store, site.ID); err != nil {
		return err
	}
	return r.confirm(ctx)
}

// writeCatalog comes last, so that no site is known before all of its data is there. Each generation
// gets a new id, so that documents which the search engine may still hold never count.
func (r *restorer) writeCatalog(ctx context.Context) error {
	var renames []string
	for _, site := range r.view.SitesOf("") {
		for _, generation := range site.Generations {
			renames = append(renames, generation.ID, model.NewID())
		}
	}
	renamer := strings.NewReplacer(renames...)
	version, _, err := r.store.Load(ctx, catalog.Partition)
	if err == nil {
		err = r.confirm(ctx)
	}
	for keys := slices.Collect(maps.Keys(r.catalog)); err == nil && len(keys) > 0; version++ {
		changes := map[string][]byte{}
		for size := 0; len(keys) > 0 && size < partBytes; keys = keys[1:] {
			changes[keys[0]] = []byte(renamer.Replace(string(r.catalog[keys[0]])))
			size += len(keys[0]) + len(changes[keys[0]])
		}
		err = r.store.Swap(ctx, catalog.Partition, version, changes)
	}
	return err
}
