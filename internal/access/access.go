// Package access says who is asking, and which sites they may read or write.
// The REST API, the dashboard and the compatible APIs share it, so that all refuse alike.
package access

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"slices"

	"byline/internal/catalog"
	"byline/internal/model"
)

// Rights is a set of things that a caller may do.
type Rights uint8

// Where a set is needed, any one of its members is enough.
const (
	Read Rights = 1 << iota
	Write
	Admin // of the whole installation

	AnyKey = Read | Write
)

// Principal is a caller whose identity is proven. The zero value may do nothing.
type Principal struct {
	Rights     Rights
	CustomerID string
	SiteID     string // empty for all of the customer's sites
}

// Operator returns the principal of the admin token.
func Operator() Principal { return Principal{Rights: Read | Write | Admin} }

// Sees reports whether the principal may know that a site exists.
func (p Principal) Sees(site model.Site) bool {
	return p.Rights&Admin != 0 || p.CustomerID == site.CustomerID && (p.SiteID == "" || p.SiteID == site.ID)
}

// Require fails unless the principal has one of the rights.
func (p Principal) Require(need Rights) error {
	switch {
	case p.Rights&need != 0:
		return nil
	case need&Read != 0:
		return model.Errorf(model.Forbidden, "this needs a read key: make one with `byline key add --scope read`")
	case need&Write != 0:
		return model.Errorf(model.Forbidden, "this needs a write key: make one with `byline key add --scope write`")
	}
	return model.Errorf(model.Forbidden, "this needs the admin token: it is BYLINE_ADMIN_TOKEN, or admin-token in the server's data directory")
}

// Guard checks secrets, and finds what a principal names.
type Guard struct {
	catalog   *catalog.Catalog
	adminHash [sha256.Size]byte
}

// NewGuard returns a guard. With an empty token nobody is the operator.
func NewGuard(c *catalog.Catalog, adminToken string) *Guard {
	return &Guard{catalog: c, adminHash: sha256.Sum256([]byte(adminToken))}
}

// Authenticate returns the principal of the admin token or of a key.
func (g *Guard) Authenticate(ctx context.Context, secret string) (Principal, error) {
	if secret == "" {
		return Principal{}, model.Errorf(model.Unauthorized, "a key is required: send `Authorization: Bearer KEY`")
	}
	// Comparing hashes hides the token's length too.
	if hash := sha256.Sum256([]byte(secret)); subtle.ConstantTimeCompare(hash[:], g.adminHash[:]) == 1 {
		return Operator(), nil
	}
	key, err := g.catalog.Authenticate(ctx, secret)
	if err != nil {
		return Principal{}, err
	}
	principal := Principal{Rights: Read, CustomerID: key.CustomerID, SiteID: key.SiteID}
	if key.Scope == catalog.Write {
		principal.Rights = Write
	}
	return principal, nil
}

// Site finds a site that the principal needs rights on. One that it may not see looks like one that does not exist.
func (g *Guard) Site(ctx context.Context, p Principal, domain string, need Rights) (model.Site, error) {
	site, found, err := catalog.Find(ctx, g.catalog, func(v *catalog.View) (model.Site, bool) {
		site, found := v.SiteNamed(domain)
		return site, found && p.Sees(site)
	})
	switch {
	case err != nil:
		return model.Site{}, err
	case !found:
		return model.Site{}, catalog.NoSuchSite(domain)
	}
	return site, p.Require(need)
}

// Customer finds a customer on all of whose sites the principal needs rights.
func (g *Guard) Customer(ctx context.Context, p Principal, name string, need Rights) (model.Customer, error) {
	customer, found, err := catalog.Find(ctx, g.catalog, func(v *catalog.View) (model.Customer, bool) {
		customer, found := v.CustomerNamed(name)
		return customer, found && p.Sees(model.Site{CustomerID: customer.ID})
	})
	switch {
	case err != nil:
		return model.Customer{}, err
	case !found:
		return model.Customer{}, model.Errorf(model.NotFound, "there is no customer %q: see `byline customer list`, and use a key made with --customer", name)
	}
	return customer, p.Require(need)
}

// Sites lists, by domain, the sites that the principal sees.
func (g *Guard) Sites(ctx context.Context, p Principal) ([]model.Site, error) {
	view, err := g.catalog.View(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(view.SitesOf(p.CustomerID), func(site model.Site) bool { return !p.Sees(site) }), nil
}
