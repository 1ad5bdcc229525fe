package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"byline/internal/accounts"
	"byline/internal/model"
	"byline/internal/safehttp"
)

// SingleSignOn describes a proxy that has signed users in. The zero value is none.
type SingleSignOn struct {
	// Header holds the user's name. It is believed only on a connection from one of Proxies.
	Header  string
	Proxies safehttp.Networks
	// Customer, if set, is the one whose reports a user with no account may read.
	Customer string
}

// name returns whom the proxy vouches for, if anyone.
func (s SingleSignOn) name(r *http.Request) string {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	// Two values mean that the proxy added its own to one that the client made up.
	if names := r.Header.Values(s.Header); s.Proxies.Contain(peer.Addr()) && len(names) == 1 && !strings.Contains(names[0], ",") {
		return strings.TrimSpace(names[0])
	}
	return ""
}

// Vouched reports whether a proxy signed the user in, and so is the one to sign them out.
func (v *visit) Vouched() bool { return v.SSO.name(v.r) != "" }

func (v *visit) identify() (accounts.User, error) {
	if name := v.SSO.name(v.r); name != "" {
		return v.Accounts.Vouched(v.ctx, name, v.SSO.Customer)
	}
	return v.Accounts.Resume(v.ctx, v.secret())
}

// secure reports whether the browser uses HTTPS. A client that lies about it harms only itself.
func (v *visit) secure() bool {
	return v.r.TLS != nil || strings.HasPrefix(v.r.Header.Get("X-Forwarded-Proto"), "https") ||
		strings.HasPrefix(v.r.Header.Get("Origin"), "https:")
}

// Over HTTPS the prefix keeps the publisher's other subdomains from planting a session.
const (
	plainCookie  = "byline-session"
	secureCookie = "__Host-" + plainCookie
)

func (v *visit) secret() string {
	cookie, err := v.r.Cookie(secureCookie)
	if err != nil && !v.secure() {
		cookie, err = v.r.Cookie(plainCookie)
	}
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setSecret sets the session's cookie, or with no secret removes it.
func (v *visit) setSecret(secret string) {
	cookie := &http.Cookie{
		Name: plainCookie, Value: secret, Path: "/", MaxAge: int(accounts.SessionLife.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}
	if v.secure() {
		cookie.Name, cookie.Secure = secureCookie, true
	}
	if secret == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(v.w, cookie)
}

func (v *visit) askToSignIn() {
	next := ""
	if v.r.Method == http.MethodGet && v.r.URL.Path != "/" {
		next = v.r.URL.RequestURI()
	}
	_ = v.redirect(link(signInPath, nil, "next", next))
}

// Next returns where to go after signing in, which is always a page of this server.
func (v *visit) Next() string {
	next, err := url.Parse(v.Params.Get("next"))
	if err != nil || !strings.HasPrefix(next.Path, "/") || strings.HasPrefix(next.Path, "//") {
		return "/"
	}
	return (&url.URL{Path: next.Path, RawQuery: next.RawQuery}).String()
}

func signInForm(v *visit) error { return v.render("sign-in", "Sign in", nil) }

func signIn(v *visit) error {
	return v.enter(v.Accounts.SignIn(v.ctx, v.Field("name"), v.Field("password"), v.Address(v.r)))
}

func followLink(v *visit) error { return v.enter(v.Accounts.Follow(v.ctx, v.Params.Get("code"))) }

func (v *visit) enter(secret string, err error) error {
	if err != nil {
		v.refuse(err)
		return signInForm(v)
	}
	v.setSecret(secret)
	return v.redirect(v.Next())
}

func signOut(v *visit) error {
	if err := v.Accounts.SignOut(v.ctx, v.secret()); err != nil {
		return err
	}
	v.setSecret("")
	return v.redirect(signInPath)
}

func accountPage(v *visit) error { return v.renderSettings("account", "Your account", nil) }

func changePassword(v *visit) (string, error) {
	secret, err := v.Accounts.ChangePassword(v.ctx, v.User, v.Field("current"), v.Field("password"), v.Address(v.r))
	if model.CodeOf(err) == model.Unauthorized {
		err = model.Errorf(model.Invalid, "that is not your current password")
	}
	if err == nil {
		v.setSecret(secret)
		v.Notice = "Your password is changed, and you are signed out everywhere else."
	}
	return "", err
}
