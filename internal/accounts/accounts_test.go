package accounts

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/crypto/bcrypt"

	"byline/internal/catalog"
	"byline/internal/model"
	"byline/internal/store/pebblestore"
	"byline/internal/vault"
)

const (
	password = "a long enough phrase"
	token    = "the-admin-token"
)

var office = netip.MustParseAddr("203.0.113.7")

// fixture is two nodes on one store, with the customers North and South.
type fixture struct {
	*testing.T
	node, other *Accounts
	now         time.Time
}

func start(t *testing.T) *fixture {
	f := &fixture{T: t, now: time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)}
	rows, err := pebblestore.Open("store", pebblestore.Options{FS: vfs.NewMem()})
	f.ok(err)
	t.Cleanup(func() { rows.Close() })
	keys, err := vault.New("")
	f.ok(err)
	clock := func() time.Time { return f.now }
	f.node, f.other = New(catalog.New(rows, keys, clock), clock, token), New(catalog.New(rows, keys, clock), clock, token)
	f.node.hashCost = bcrypt.MinCost
	for _, customer := range []string{"North", "South"} {
		_, err := f.node.catalog.AddSite(t.Context(), catalog.NewSite{Domain: customer + ".example", Customer: customer})
		f.ok(err)
	}
	return f
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) refused(what string, err error, code model.Code) {
	f.Helper()
	if err == nil || model.CodeOf(err) != code {
		f.Errorf("%s: got %v, want an error with code %d", what, err, code)
	}
}

func (f *fixture) add(name string, role Role, customer string) User {
	f.Helper()
	user, err := f.node.Add(f.Context(), Operator(), name, Settings{Role: role, Customer: customer, Password: password})
	f.ok(err)
	return user
}

func (f *fixture) signIn(name, password string) string {
	f.Helper()
	secret, err := f.node.SignIn(f.Context(), name, password, office)
	f.ok(err)
	return secret
}

// good reports whether the other node takes a session, once it has caught up.
func (f *fixture) good(secret string) bool {
	f.Helper()
	_, err := f.other.catalog.Latest(f.Context())
	f.ok(err)
	_, err = f.other.Resume(f.Context(), secret)
	return err == nil
}

func TestASessionWorksOnEveryNodeUntilItEnds(t *testing.T) {
	endings := map[string]func(f *fixture, secret string) error{
		"signing out": func(f *fixture, secret string) error { return f.node.SignOut(f.Context(), secret) },
		"revocation":  func(f *fixture, _ string) error { return f.node.Revoke(f.Context(), Operator(), "desk") },
		"expiry":      func(f *fixture, _ string) error { f.now = f.now.Add(SessionLife); return nil },
		"a new password": func(f *fixture, _ string) error {
			_, err := f.node.Change(f.Context(), Operator(), "desk", Settings{Password: NewPassword()})
			return err
		},
		"a new user of the same name": func(f *fixture, _ string) error {
			defer f.add("desk", Admin, "")
			return f.node.Remove(f.Context(), Operator(), "desk")
		},
	}
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.add("desk", Viewer, "North")
			f.add("night", Viewer, "North")
			secret := f.signIn(" DESK ", password)
			f.now = f.now.Add(time.Hour)
			bystander := f.signIn("night", password)
			f.now = f.now.Add(-time.Hour)
			if user, err := f.other.Resume(t.Context(), secret); err != nil || user.Name != "desk" {
				t.Fatalf("the other node has %+v, %v", user, err)
			}
			f.ok(end(f, secret))
			if f.good(secret) || !f.good(bystander) {
				t.Errorf("the session is good: %t; another user's: %t", f.good(secret), f.good(bystander))
			}
		})
	}
}

func TestALinkIsShortLivedAndNoSession(t *testing.T) {
	f := start(t)
	link, err := f.node.Link(t.Context(), "/sites/north.example")
	f.ok(err)
	parsed, err := url.Parse(link)
	f.ok(err)
	code := parsed.Query().Get("code")
	secret, err := f.other.Follow(t.Context(), code)
	f.ok(err)
	if strings.Contains(link, token) || f.good(code) || !f.good(secret) {
		t.Errorf("link %s: its code is a session: %t; its session is good: %t", link, f.good(code), f.good(secret))
	}
	_, err = f.node.Follow(t.Context(), secret)
	f.refused("a session used as a link", err, model.Unauthorized)
	f.now = f.now.Add(LinkLife)
	_, err = f.node.Follow(t.Context(), code)
	f.refused("an old link", err, model.Unauthorized)
	if f.other.adminToken = "another token"; f.good(secret) {
		t.Error("the operator's session outlived the admin token")
	}
}

func TestWrongPasswordsAreThrottled(t *testing.T) {
	f := start(t)
	f.add("desk", Viewer, "North")
	for range 3 * failuresByName {
		f.signIn("desk", password) // costs nothing
	}
	for i := range failuresByName {
		_, err := f.node.SignIn(t.Context(), "desk", "wrong", netip.AddrFrom4([4]byte{198, 51, 100, byte(i)}))
		f.refused("a wrong password", err, model.Unauthorized)
	}
	_, err := f.node.SignIn(t.Context(), "desk", password, office)
	f.refused("one try too many", err, model.Busy)
	f.signIn("desk", token)
	f.now = f.now.Add(time.Minute)
	f.signIn("desk", password)

	f.now = f.now.Add(time.Hour)
	for range failuresByAddress {
		f.node.byAddress.take("2001:db8::", f.now)
	}
	_, err = f.node.SignIn(t.Context(), "desk", password, netip.MustParseAddr("2001:db8::99"))
	f.refused("another address of a throttled network", err, model.Busy)
}

func TestAnUnknownNameCostsAsMuchAsAKnownOne(t *testing.T) {
	cost, err := bcrypt.Cost(nobodysHash)
	if err != nil || cost != New(nil, nil, "").hashCost {
		t.Errorf("cost %d, %v", cost, err)
	}
	if err := bcrypt.CompareHashAndPassword(nobodysHash, nil); !errors.Is(err, bcrypt.ErrMismatchedHashAndPassword) {
		t.Errorf("the hash was not computed: %v", err)
	}
}

func TestAManagerStaysWithinTheirCustomer(t *testing.T) {
	f, ctx := start(t), t.Context()
	manager, viewer := f.add("chief", Manager, "North"), f.add("desk", Viewer, "North")
	f.add("rival", Viewer, "South")
	f.add("root", Admin, "")

	for _, name := range []string{"rival", "root"} {
		_, err := f.node.Change(ctx, manager, name, Settings{Password: password})
		f.refused("changing "+name, err, model.NotFound)
		f.refused("removing "+name, f.node.Remove(ctx, manager, name), model.NotFound)
		f.refused("signing out "+name, f.node.Revoke(ctx, manager, name), model.NotFound)
	}
	_, err := f.node.Change(ctx, manager, "desk", Settings{Role: Admin})
	f.refused("making an admin", err, model.Forbidden)
	_, err = f.node.Change(ctx, manager, "desk", Settings{Customer: "South"})
	f.refused("moving a user", err, model.NotFound)
	_, err = f.node.Add(ctx, viewer, "friend", Settings{Password: password})
	f.refused("a viewer adding a user", err, model.Forbidden)

	_, err = f.node.Add(ctx, manager, "night", Settings{Password: password})
	f.ok(err)
	view, err := f.node.catalog.Latest(ctx)
	f.ok(err)
	var names []string
	for _, user := range Users(view, manager) {
		names = append(names, user.Name)
	}
	if got := fmt.Sprint(names); got != "[chief desk night]" {
		t.Errorf("the manager sees %s", got)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	f := start(t)
	for name, settings := range map[string]Settings{
		"short":       {Customer: "North", Password: "too short"},
		"long":        {Customer: "North", Password: strings.Repeat("x", maxPasswordBytes+1)},
		"king":        {Customer: "North", Password: password, Role: "king"},
		"no-customer": {Password: password},
		"bound-admin": {Customer: "North", Password: password, Role: Admin},
		"a/b":         {Customer: "North", Password: password},
		"":            {Customer: "North", Password: password},
	} {
		_, err := f.node.Add(t.Context(), Operator(), name, settings)
		f.refused(name, err, model.Invalid)
	}
	f.add("root", Admin, "")
	_, err := f.node.Change(t.Context(), Operator(), "root", Settings{Role: Viewer})
	f.refused("a viewer of no customer", err, model.Invalid)
}

func TestSessionsAreBounded(t *testing.T) {
	f := start(t)
	first := f.signIn("", token)
	for range maxSessionsPerUser {
		f.now = f.now.Add(time.Second)
		f.signIn("", token)
	}
	view, err := f.node.catalog.Latest(t.Context())
	f.ok(err)
	if held := len(sessions.List(view)); held != maxSessionsPerUser || f.good(first) {
		t.Errorf("%d sessions; the first is good: %t", held, f.good(first))
	}
}
