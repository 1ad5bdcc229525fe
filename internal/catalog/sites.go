package catalog

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"byline/internal/model"
	"byline/internal/rules"
	"byline/internal/vault"
)

// DefaultCustomer owns the sites that name no other.
const DefaultCustomer = "default"

const maxNameBytes = 100

// The tables, by id. Sites includes removed ones that are still being deleted.
const (
	Customers Table[model.Customer] = "customer"
	Sites     Table[model.Site]     = "site"
	siteIDs   Table[string]         = "domain"
)

// CustomerNamed finds a customer, whatever the letter case.
func (v *View) CustomerNamed(name string) (model.Customer, bool) {
	for _, customer := range Customers.List(v) {
		if strings.EqualFold(customer.Name, name) {
			return customer, true
		}
	}
	return model.Customer{}, false
}

// SiteNamed finds a site by any spelling of its domain.
func (v *View) SiteNamed(domain string) (model.Site, bool) {
	id, found := siteIDs.Get(v, domain)
	if !found {
		domain, _ = rules.Domain(domain) // what is no domain names no site
		id, _ = siteIDs.Get(v, domain)
	}
	return Sites.Get(v, id)
}

// SitesOf lists a customer's sites by domain, or all sites for the empty id.
func (v *View) SitesOf(customerID string) []model.Site {
	sites := slices.DeleteFunc(Sites.List(v), func(site model.Site) bool {
		return site.Removed || customerID != "" && site.CustomerID != customerID
	})
	slices.SortFunc(sites, func(a, b model.Site) int { return cmp.Compare(a.Domain, b.Domain) })
	return sites
}

// NoSuchSite is the answer for a site that does not exist, and for one that the caller may not see.
func NoSuchSite(domain string) error {
	return model.Errorf(model.NotFound, "there is no site %q: see `byline site list`, or add it with `byline site add`", domain)
}

// Site finds a site by any spelling of its domain.
func (c *Catalog) Site(ctx context.Context, domain string) (model.Site, error) {
	site, found, err := Find(ctx, c, func(v *View) (model.Site, bool) { return v.SiteNamed(domain) })
	if err == nil && !found {
		err = NoSuchSite(domain)
	}
	return site, err
}

// Owner returns a site's customer, and the box for its events.
func (c *Catalog) Owner(ctx context.Context, site model.Site) (model.Customer, vault.Box, error) {
	customer, found, err := Find(ctx, c, func(v *View) (model.Customer, bool) { return Customers.Get(v, site.CustomerID) })
	if err != nil || !found {
		return customer, vault.Box{}, cmp.Or(err, NoSuchSite(site.Domain))
	}
	box, err := c.vault.Box(customer)
	return customer, box, err
}

// NewSite describes a site to add. Only Domain is required.
type NewSite struct {
	Domain       string   `json:"domain"`
	Timezone     string   `json:"timezone,omitempty"`
	Customer     string   `json:"customer,omitempty"` // a name; created if it is new
	OtherDomains []string `json:"other_domains,omitempty"`
	FoldPathCase bool     `json:"fold_path_case,omitempty"`
}

// NewGeneration checks a generation's settings, and gives it an id and this binary's rules.
func NewGeneration(settings model.Generation) (model.Generation, error) {
	generation := settings
	generation.ID, generation.Rules, generation.Domains = model.NewID(), rules.Version, nil
	for _, typed := range settings.Domains {
		domain, err := rules.Domain(typed)
		if err != nil {
			return generation, err
		}
		if !slices.Contains(generation.Domains, domain) {
			generation.Domains = append(generation.Domains, domain)
		}
	}
	_, err := model.NewCalendar(generation.Timezone)
	return generation, err
}

// AddSite adds a site.
func (c *Catalog) AddSite(ctx context.Context, wanted NewSite) (model.Site, error) {
	generation, err := NewGeneration(model.Generation{
		Version:      1,
		Timezone:     cmp.Or(wanted.Timezone, "UTC"),
		Domains:      append([]string{wanted.Domain}, wanted.OtherDomains...),
		FoldPathCase: wanted.FoldPathCase,
	})
	if err != nil {
		return model.Site{}, err
	}
	site := model.Site{ID: model.NewID(), Domain: generation.Domains[0], Created: c.clock().UTC(), Serving: generation.ID}
	err = c.Update(ctx, func(draft *View) error {
		if _, taken := siteIDs.Get(draft, site.Domain); taken {
			return model.Errorf(model.Conflict, "the site %s exists already", site.Domain)
		}
		customer, err := c.ensureCustomer(draft, cmp.Or(wanted.Customer, DefaultCustomer))
		if err != nil {
			return err
		}
		// Join the indices in use, or else start new ones: those that were left wait to be deleted whole.
		var joined, newest int
		for _, other := range draft.SitesOf("") {
			current := other.Current()
			if newest = max(newest, current.Version); current.Namespace == customer.Namespace {
				joined = max(joined, current.Version)
			}
		}
		generation.Namespace, generation.Version = customer.Namespace, cmp.Or(joined, newest+1)
		site.CustomerID, site.Generations = customer.ID, []model.Generation{generation}
		return cmp.Or(siteIDs.Put(draft, site.Domain, site.ID), Sites.Put(draft, site.ID, site))
	})
	return site, err
}

func (c *Catalog) ensureCustomer(draft *View, name string) (model.Customer, error) {
	if customer, found := draft.CustomerNamed(name); found {
		return customer, nil
	}
	if name != rules.Text(name, maxNameBytes) || strings.Contains(name, "/") || strings.Trim(name, ".") == "" {
		return model.Customer{}, model.Errorf(model.Invalid, "a customer's name is up to %d bytes of plain text, with no slash and no space at either end", maxNameBytes)
	}
	customer := model.Customer{
		ID: model.NewID(), Name: name, Created: c.clock().UTC(), Namespace: model.SharedNamespace,
		VisitorSalt: make([]byte, 16), WrappedKey: c.vault.NewKey(),
	}
	_, _ = rand.Read(customer.VisitorSalt) // never fails
	return customer, Customers.Put(draft, customer.ID, customer)
}

// RemoveSite takes a site and its keys out of use at once. Its writer then deletes its data.
func (c *Catalog) RemoveSite(ctx context.Context, site model.Site) error {
	return c.Update(ctx, func(draft *View) error {
		if id, _ := siteIDs.Get(draft, site.Domain); id != site.ID {
			return NoSuchSite(site.Domain)
		}
		siteIDs.Delete(draft, site.Domain)
		for _, key := range keys.List(draft) {
			if key.SiteID == site.ID {
				keys.Delete(draft, key.Hash)
			}
		}
		return Sites.Put(draft, site.ID, model.Site{ID: site.ID, Domain: site.Domain, CustomerID: site.CustomerID, Removed: true})
	})
}

// EncryptAll gives a key to each customer that has none, if there is a master key,
// and fails unless every customer's key can be unwrapped.
func (c *Catalog) EncryptAll(ctx context.Context) error {
	return c.Update(ctx, func(draft *View) error {
		for _, customer := range Customers.List(draft) {
			if _, err := c.vault.Box(customer); err != nil {
				return err
			}
			if key := c.vault.NewKey(); customer.WrappedKey == nil && key != nil {
				customer.WrappedKey = key
				if err := Customers.Put(draft, customer.ID, customer); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
