package web

import (
	"cmp"
	"context"
	"net/netip"
	"net/url"
	"strings"

	"byline/internal/access"
	"byline/internal/accounts"
	"byline/internal/catalog"
	"byline/internal/model"
	"byline/internal/query"
)

// SettingsTabs lists the pages of settings that the user may open.
func (v *visit) SettingsTabs() (tabs []option) {
	for _, tab := range []struct {
		label, path string
		need        accounts.Role
	}{
		{"Sites", "/settings/sites", accounts.Viewer},
		{"API keys", "/settings/keys", accounts.Manager},
		{"Users", "/settings/users", accounts.Manager},
		{"Status", "/settings/status", accounts.Admin},
		{"Your account", "/settings/account", accounts.Viewer},
	} {
		if v.User.Is(tab.need) {
			tabs = append(tabs, option{tab.label, tab.path, strings.HasPrefix(v.r.URL.Path, tab.path)})
		}
	}
	return tabs
}

func (v *visit) renderSettings(name, title string, page any) error {
	v.Tab = "settings"
	return v.render(name, title, page)
}

func (v *visit) customerName(id string) string {
	customer, _ := catalog.Customers.Get(v.view, id)
	return customer.Name
}

type siteRow struct {
	model.Site
	Path, Customer string
}

func sitesPage(v *visit) error {
	sites, err := v.guard.Sites(v.ctx, v.User.Principal())
	if err != nil {
		return err
	}
	if len(sites) == 0 && v.User.Is(accounts.Admin) {
		return v.render("welcome", "Welcome", nil)
	}
	rows := make([]siteRow, len(sites))
	for i, site := range sites {
		rows[i] = siteRow{site, siteScope(site).Path, v.customerName(site.CustomerID)}
	}
	return v.renderSettings("sites", "Sites", rows)
}

func addSite(v *visit) (string, error) {
	site, err := v.Catalog.AddSite(v.ctx, catalog.NewSite{
		Domain: strings.TrimSpace(v.Field("domain")), Timezone: strings.TrimSpace(v.Field("timezone")), Customer: strings.TrimSpace(v.Field("customer")),
	})
	return siteScope(site).Path + "/setup", err
}

func removeSite(v *visit) (string, error) {
	site, err := v.guard.Site(v.ctx, v.User.Principal(), v.Field("site"), access.Admin)
	if err != nil {
		return "", notFound(err, "site")
	}
	if strings.TrimSpace(v.Field("confirm")) != site.Domain {
		return "", model.Errorf(model.Invalid, "nothing was removed: type %s to confirm", site.Domain)
	}
	return "/settings/sites", v.Catalog.RemoveSite(v.ctx, site)
}

type setupPage struct {
	Origin string
	// Local is true if readers on other machines cannot reach Origin.
	Local bool
	First *panel[[]row]
}

// setup shows the snippet, and waits for an event.
func setup(v *visit) error {
	origin := url.URL{Scheme: "http", Host: v.r.Host}
	if v.secure() {
		origin.Scheme = "https"
	}
	address, _ := netip.ParseAddr(origin.Hostname())
	page := setupPage{Origin: origin.String(), Local: address.IsLoopback() || origin.Hostname() == "localhost"}
	v.Refresh = liveRefresh
	page.First = load(v, func(ctx context.Context) ([]row, query.Summary, error) {
		ranking, err := v.Desk.Top(ctx, query.Question{Sites: v.Scope.sites, From: "24h", Limit: 1}, model.Page)
		if err != nil {
			return nil, query.Summary{}, err
		}
		return v.rows(model.Page, model.PageViews, ranking.Totals, ranking.Rows, 0), ranking.Summary, nil
	})
	return v.render("setup", "Install", page)
}

type keyRow struct {
	catalog.Key
	For string
}

func keysPage(v *visit) error {
	var rows []keyRow
	for _, key := range v.view.Keys(v.User.CustomerID) {
		site, _ := catalog.Sites.Get(v.view, key.SiteID)
		rows = append(rows, keyRow{key, cmp.Or(site.Domain, "All sites of "+v.customerName(key.CustomerID))})
	}
	return v.renderSettings("keys", "API keys", rows)
}

func addKey(v *visit) (string, error) {
	for _, s := range v.Scopes() {
		if s.Path != v.Field("for") {
			continue
		}
		siteID := s.sites[0].ID
		if s.All {
			siteID = ""
		}
		_, secret, err := v.Catalog.AddKey(v.ctx, catalog.Scope(v.Field("scope")), s.sites[0].CustomerID, siteID)
		if err == nil {
			v.Notice, v.Secret = "Copy the new key now. It cannot be shown again.", secret
		}
		return "", err
	}
	return "", model.Errorf(model.NotFound, "there is no such site, or it is not one of yours")
}

func revokeKey(v *visit) (string, error) {
	return "/settings/keys", notFound(v.Catalog.RevokeKey(v.ctx, v.User.CustomerID, v.Field("id")), "key")
}

type userRow struct {
	accounts.User
	Customer string
}

// Roles lists those that the user may give.
func (v *visit) Roles() (roles []accounts.Role) {
	for _, role := range accounts.Roles {
		if v.User.Is(role) {
			roles = append(roles, role)
		}
	}
	return roles
}

func usersPage(v *visit) error {
	var rows []userRow
	for _, user := range accounts.Users(v.view, v.User) {
		rows = append(rows, userRow{user, v.customerName(user.CustomerID)})
	}
	return v.renderSettings("users", "Users", rows)
}

// grant reads the role and the customer of a form, which shows both whatever the role.
func (v *visit) grant() accounts.Settings {
	if role := accounts.Role(v.Field("role")); role != accounts.Admin {
		return accounts.Settings{Role: role, Customer: v.Field("customer")}
	}
	return accounts.Settings{Role: accounts.Admin}
}

func (v *visit) showPassword(user accounts.User, password string) {
	v.Notice, v.Secret = "Give this password to "+user.Name+", who can then change it. It cannot be shown again.", password
}

func addUser(v *visit) (string, error) {
	settings := v.grant()
	settings.Password = accounts.NewPassword()
	user, err := v.Accounts.Add(v.ctx, v.User, v.Field("name"), settings)
	if err == nil {
		v.showPassword(user, settings.Password)
	}
	return "", notFound(err, "customer")
}

func changeUser(v *visit) (next string, err error) {
	name := v.Field("user")
	if name == v.User.Name && v.User.ID != "" {
		return "", model.Errorf(model.Invalid, "you cannot do that to your own account: ask another %s", v.User.Role)
	}
	switch v.Field("do") {
	case "remove":
		next, err = "/settings/users", v.Accounts.Remove(v.ctx, v.User, name)
	case "sign-out":
		if err = v.Accounts.Revoke(v.ctx, v.User, name); err == nil {
			v.Notice = name + " is signed out everywhere."
		}
	case "reset":
		password := accounts.NewPassword()
		var user accounts.User
		if user, err = v.Accounts.Change(v.ctx, v.User, name, accounts.Settings{Password: password}); err == nil {
			v.showPassword(user, password)
		}
	default:
		next = "/settings/users"
		_, err = v.Accounts.Change(v.ctx, v.User, name, v.grant())
	}
	return next, notFound(err, "user or customer")
}
