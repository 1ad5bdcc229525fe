package app

import (
	"context"
	"errors"

	"byline/api"
	"byline/internal/accounts"
	"byline/internal/newsroom"
	"byline/internal/safehttp"
	"byline/web"
)

// DashboardConfig names a single-sign-on proxy, if there is one.
type DashboardConfig struct {
	SSOHeader   string            `group:"Single sign-on" name:"sso-header" placeholder:"NAME" help:"The header in which a proxy names the signed-in user, such as X-Forwarded-Email."`
	SSOProxies  safehttp.Networks `group:"Single sign-on" name:"sso-proxies" placeholder:"RANGES" help:"The only addresses from which that header is believed."`
	SSOCustomer string            `group:"Single sign-on" name:"sso-customer" placeholder:"NAME" help:"Let users who have no account read this customer's reports."`
}

func (a *App) wireDashboard(context.Context) error {
	if (a.SSOHeader == "") != (len(a.SSOProxies) == 0) || a.SSOCustomer != "" && a.SSOHeader == "" {
		return errors.New("single sign-on needs both --sso-header and --sso-proxies")
	}
	a.deps.NewsroomDeps = api.NewsroomDeps{Accounts: accounts.New(a.Catalog, a.Clock, a.AdminToken), Desk: newsroom.Desk{Service: a.Reports}}
	if a.Has(APIRole) {
		web.Mount(a.Router, web.Deps{
			Catalog: a.Catalog, Accounts: a.deps.Accounts, Desk: a.deps.Desk, Logger: a.Logger, Clock: a.Clock,
			Status: a.Status, Address: a.Readers.Address,
			SSO: web.SingleSignOn{Header: a.SSOHeader, Proxies: a.SSOProxies, Customer: a.SSOCustomer},
		})
	}
	return nil
}

// SignInLink returns a link that opens a page of the dashboard as the operator, for a short time.
func (a *App) SignInLink(path string) (string, error) {
	link, err := a.deps.Accounts.Link(a.ctx, path)
	return a.URL + link, err
}
