package catalog

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"byline/internal/model"
)

// Scope is what a key may do.
type Scope string

// A write key cannot read, and a read key cannot write.
const (
	Read  Scope = "read"
	Write Scope = "write"
)

// Key grants one scope on one site or, with no SiteID, on all of a customer's.
type Key struct {
	ID         string    `json:"id"`
	Hash       string    `json:"hash"` // of the secret, which is not kept
	Scope      Scope     `json:"scope"`
	CustomerID string    `json:"customer_id"`
	SiteID     string    `json:"site_id,omitempty"`
	Created    time.Time `json:"created"`
}

const keys Table[Key] = "key"

// Covers reports whether the key is for this site.
func (k Key) Covers(site model.Site) bool {
	return k.CustomerID == site.CustomerID && (k.SiteID == "" || k.SiteID == site.ID)
}

// HashSecret hashes a random secret. Being random, it needs no slow hash.
func HashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// AddKey makes a key and returns its secret, which holds the key's id so that people can match the two.
func (c *Catalog) AddKey(ctx context.Context, scope Scope, customerID, siteID string) (Key, string, error) {
	if scope != Read && scope != Write {
		return Key{}, "", model.Errorf(model.Invalid, "unknown scope %q: use read or write", scope)
	}
	key := Key{ID: model.NewID(), Scope: scope, CustomerID: customerID, SiteID: siteID, Created: c.clock().UTC()}
	secret := "byl_" + key.ID + "_" + strings.ToLower(rand.Text())
	key.Hash = HashSecret(secret)
	return key, secret, c.Update(ctx, func(draft *View) error { return keys.Put(draft, key.Hash, key) })
}

// Keys lists a customer's keys, oldest first, or all keys for the empty id.
func (v *View) Keys(customerID string) []Key {
	list := slices.DeleteFunc(keys.List(v), func(key Key) bool { return customerID != "" && key.CustomerID != customerID })
	slices.SortStableFunc(list, func(a, b Key) int { return a.Created.Compare(b.Created) })
	return list
}

// RevokeKey deletes one of a customer's keys, named by its id or its secret. The empty customer is any.
func (c *Catalog) RevokeKey(ctx context.Context, customerID, idOrSecret string) error {
	return c.Update(ctx, func(draft *View) error {
		for _, key := range draft.Keys(customerID) {
			if key.ID == idOrSecret || key.Hash == HashSecret(idOrSecret) {
				keys.Delete(draft, key.Hash)
				return nil
			}
		}
		return model.Errorf(model.NotFound, "there is no such key: see `byline key list`")
	})
}

// Authenticate returns the key that a secret belongs to.
func (c *Catalog) Authenticate(ctx context.Context, secret string) (Key, error) {
	hash := HashSecret(secret)
	key, found, err := Find(ctx, c, func(v *View) (Key, bool) { return keys.Get(v, hash) })
	if err == nil && !found {
		err = model.Errorf(model.Unauthorized, "the key is unknown or revoked: make one with `byline key add`")
	}
	return key, err
}

// KeyOf finds the key that a secret belongs to. Unlike Authenticate, it never waits for a newer copy.
func (v *View) KeyOf(secret string) (Key, bool) { return keys.Get(v, HashSecret(secret)) }
