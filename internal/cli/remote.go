package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"byline/internal/app"
	"byline/internal/client"
)

const defaultURL = "http://127.0.0.1:8080"

// Remote holds the flags of every command that is a client of a running server.
type Remote struct {
	JSON       bool   `help:"Print JSON, for scripts."`
	URL        string `group:"Connection" help:"The server. Default: the one that uses the data directory, or http://127.0.0.1:8080."`
	Token      string `group:"Connection" help:"A key or the admin token. Default: the admin token in the data directory."`
	Data       string `group:"Connection" placeholder:"DIR" help:"The data directory of a server on this machine."`
	AdminToken string `hidden:""` // a server that was given its token writes none
}

// Connect finds the server and the token.
func (r *Remote) Connect() (*client.Client, error) {
	wanted, err := url.Parse(cmp.Or(r.URL, defaultURL))
	if err != nil || wanted.Host == "" || wanted.Scheme != "http" && wanted.Scheme != "https" {
		return nil, fmt.Errorf("%q is not a server's URL: set BYLINE_URL like %s", r.URL, defaultURL)
	}
	if r.Token != "" && (r.URL != "" || r.Data == "") {
		return client.New(wanted.String(), r.Token), nil
	}
	dir := cmp.Or(r.Data, app.DefaultDataDir())
	local, err := readLine(dir, "url")
	if err != nil {
		return nil, fmt.Errorf("no server was found (%w): start `byline serve`, give its --data, or set BYLINE_URL and BYLINE_TOKEN", err)
	}
	if r.URL != "" && !sameServer(wanted, local) {
		return nil, fmt.Errorf("set BYLINE_TOKEN for %s: the admin token in %s belongs to %s", r.URL, dir, local)
	}
	token := cmp.Or(r.Token, r.AdminToken)
	if token == "" {
		if token, err = readLine(dir, "admin-token"); err != nil {
			return nil, fmt.Errorf("no token was found (%w): set BYLINE_TOKEN", err)
		}
	}
	return client.New(local, token), nil
}

func readLine(dir, name string) (string, error) {
	text, err := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(text)), err
}

// sameServer takes localhost for a spelling of the loopback address that the server wrote.
func sameServer(wanted *url.URL, written string) bool {
	local, err := url.Parse(written)
	if err != nil || wanted.Scheme != local.Scheme || wanted.Port() != local.Port() {
		return false
	}
	address, _ := netip.ParseAddr(local.Hostname())
	return wanted.Hostname() == local.Hostname() || wanted.Hostname() == "localhost" && address.IsLoopback()
}

// SiteRemote holds the flags of a command that works on one site.
type SiteRemote struct {
	Site string `placeholder:"DOMAIN" help:"The site. May be left out if there is only one."`
	Remote
}

// ConnectToSite is Connect, and fills in Site if it was left out.
func (r *SiteRemote) ConnectToSite(ctx context.Context) (*client.Client, error) {
	server, err := r.Connect()
	if err != nil || r.Site != "" {
		return server, err
	}
	sites, err := server.Sites(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(sites) == 0:
		return nil, errors.New("there is no site yet: add one with `byline site add DOMAIN`")
	case len(sites) > 1:
		return nil, fmt.Errorf("there are %d sites: choose one with --site, such as --site %s", len(sites), sites[0].Domain)
	}
	r.Site = sites[0].Domain
	return server, nil
}

// params makes a query string of the values that are set.
func params(named map[string]string) url.Values {
	values := url.Values{}
	for name, value := range named {
		if value != "" {
			values.Set(name, value)
		}
	}
	return values
}
