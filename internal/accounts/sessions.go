package accounts

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"net/url"
	"slices"
	"strings"
	"time"

	"byline/internal/catalog"
	"byline/internal/model"
)

const (
	// SessionLife is long enough for a screen on the newsroom's wall.
	SessionLife = 30 * 24 * time.Hour
	// LinkLife outlasts a demo's start, but not the log that the link was printed to.
	LinkLife = 30 * time.Minute
	// LinkPath is where the dashboard takes a sign-in link.
	LinkPath = "/sign-in/link"

	maxSessionsPerUser = 100 // then the oldest ends
)

// kind says what a session's secret is good for.
type kind string

const (
	browser kind = "browser"
	link    kind = "link" // only begins a browser's session
)

var lives = map[kind]time.Duration{browser: SessionLife, link: LinkLife}

type session struct {
	Hash    string    `json:"hash"`
	Kind    kind      `json:"kind"`
	User    string    `json:"user,omitempty"` // a name; empty for the operator
	Expires time.Time `json:"expires"`
	// TokenProof ends the operator's session when the admin token changes. It is of no use without the secret.
	TokenProof string `json:"token_proof,omitempty"`
}

const sessions catalog.Table[session] = "session" // by hash

var errSignedOut = model.Errorf(model.Unauthorized, "you are not signed in")

func (a *Accounts) tokenProof(secret string) string { return catalog.HashSecret(secret + a.adminToken) }

func (a *Accounts) begin(ctx context.Context, user User, of kind) (string, error) {
	secret, now := rand.Text(), a.clock()
	begun := session{Hash: catalog.HashSecret(secret), Kind: of, User: user.Name, Expires: now.Add(lives[of]).UTC()}
	if user.ID == "" {
		begun.User, begun.TokenProof = "", a.tokenProof(secret)
	}
	return secret, a.catalog.Update(ctx, func(draft *catalog.View) error {
		if latest, _ := users.Get(draft, begun.User); !bytes.Equal(latest.PasswordHash, user.PasswordHash) {
			return errSignedOut // the password was changed while it was being checked
		}
		held, kept := sessions.List(draft), 0
		slices.SortFunc(held, func(a, b session) int { return b.Expires.Compare(a.Expires) })
		for _, other := range held {
			alike := other.User == begun.User && other.Kind == of
			if alike {
				kept++
			}
			if !now.Before(other.Expires) || alike && kept >= maxSessionsPerUser {
				sessions.Delete(draft, other.Hash)
			}
		}
		return sessions.Put(draft, begun.Hash, begun)
	})
}

func (a *Accounts) resume(ctx context.Context, secret string, of kind) (User, error) {
	if secret == "" {
		return User{}, errSignedOut
	}
	user, found, err := catalog.Find(ctx, a.catalog, func(view *catalog.View) (User, bool) {
		held, found := sessions.Get(view, catalog.HashSecret(secret))
		switch {
		case !found || held.Kind != of || !a.clock().Before(held.Expires):
			return User{}, false
		case held.User == "":
			return Operator(), held.TokenProof == a.tokenProof(secret)
		}
		return users.Get(view, held.User)
	})
	if err != nil || !found {
		return User{}, cmp.Or(err, errSignedOut)
	}
	return user, nil
}

// Resume returns the user of a session.
func (a *Accounts) Resume(ctx context.Context, secret string) (User, error) {
	return a.resume(ctx, secret, browser)
}

// SignOut ends a session.
func (a *Accounts) SignOut(ctx context.Context, secret string) error {
	return a.catalog.Update(ctx, func(draft *catalog.View) error {
		sessions.Delete(draft, catalog.HashSecret(secret))
		return nil
	})
}

func endSessions(draft *catalog.View, user User) {
	for _, held := range sessions.List(draft) {
		if held.User == user.Name {
			sessions.Delete(draft, held.Hash)
		}
	}
}

// Link returns the path and query of a link that opens a page as the operator, for LinkLife.
func (a *Accounts) Link(ctx context.Context, page string) (string, error) {
	secret, err := a.begin(ctx, Operator(), link)
	params := url.Values{"code": {secret}}
	if strings.Trim(page, "/") != "" {
		params.Set("next", page)
	}
	return LinkPath + "?" + params.Encode(), err
}

// Follow returns the secret of a new session, for a link's code.
func (a *Accounts) Follow(ctx context.Context, code string) (string, error) {
	user, err := a.resume(ctx, code, link)
	if model.CodeOf(err) == model.Unauthorized {
		err = model.Errorf(model.Unauthorized, "this link has expired: `byline user link` prints a new one")
	}
	if err != nil {
		return "", err
	}
	return a.begin(ctx, user, browser)
}

// Vouched returns the user whom a single-sign-on proxy names. One with no account
// is a viewer of the customer guestsOf, if that is set.
func (a *Accounts) Vouched(ctx context.Context, name, guestsOf string) (User, error) {
	user, found, err := catalog.Find(ctx, a.catalog, func(view *catalog.View) (User, bool) {
		if user, found := users.Get(view, fold(name)); found {
			return user, true
		}
		customer, found := view.CustomerNamed(guestsOf)
		return User{Name: fold(name), Role: Viewer, CustomerID: customer.ID}, found
	})
	if err != nil || !found {
		return User{}, cmp.Or(err, model.Errorf(model.Forbidden, "%s has no account here: ask a manager to add one", name))
	}
	return user, nil
}
