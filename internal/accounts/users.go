// Package accounts holds the people who use the dashboard, and their sessions.
// Both live in the catalog, so every node knows them, and a revocation spreads within a second.
package accounts

import (
	"context"
	"slices"
	"strings"
	"time"

	"byline/internal/access"
	"byline/internal/catalog"
	"byline/internal/model"
	"byline/internal/rules"
)

const maxNameBytes = 254 // the longest e-mail address

// Role says what a user may do.
type Role string

// Each role may do all that the one before it may.
const (
	Viewer  Role = "viewer"  // reads the reports of one customer
	Manager Role = "manager" // manages that customer's keys and users
	Admin   Role = "admin"   // sees every customer, and adds and removes sites
)

// Roles lists them, lowest first.
var Roles = []Role{Viewer, Manager, Admin}

// User is a person. One with no ID has no record: the operator, or a guest of single sign-on.
type User struct {
	ID           string    `json:"id"`
	Name         string    `json:"name"`
	Role         Role      `json:"role"`
	CustomerID   string    `json:"customer_id,omitempty"` // empty for an admin
	PasswordHash []byte    `json:"password_hash"`
	Created      time.Time `json:"created"`
}

// Operator is whoever holds the admin token.
func Operator() User { return User{Name: "operator", Role: Admin} }

// Is reports whether the user has a role, or a higher one.
func (u User) Is(role Role) bool { return slices.Index(Roles, u.Role) >= slices.Index(Roles, role) }

// Principal returns the user's rights on reports.
func (u User) Principal() access.Principal {
	if u.Role == Admin {
		return access.Operator()
	}
	return access.Principal{Rights: access.Read, CustomerID: u.CustomerID}
}

func (u User) manages(other User) bool {
	return u.Role == Admin || u.Role == Manager && other.CustomerID == u.CustomerID
}

const users catalog.Table[User] = "user" // by name

// Accounts reads and changes users and sessions.
type Accounts struct {
	catalog    *catalog.Catalog
	clock      model.Clock
	adminToken string

	hashCost          int
	hashing           chan struct{}
	byName, byAddress *throttle
}

// New returns the accounts in a catalog.
func New(c *catalog.Catalog, clock model.Clock, adminToken string) *Accounts {
	return &Accounts{
		catalog: c, clock: clock, adminToken: adminToken, hashCost: defaultHashCost, hashing: make(chan struct{}, 1),
		byName: newThrottle(failuresByName, time.Minute), byAddress: newThrottle(failuresByAddress, 5*time.Second),
	}
}

// Settings describe a new user, or changes to one. Empty fields keep their value, or take the default.
type Settings struct {
	Role     Role   `json:"role,omitempty"`
	Customer string `json:"customer,omitempty"` // a name
	Password string `json:"password,omitempty"`
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Users lists, by name, those whom by manages.
func Users(view *catalog.View, by User) []User {
	return slices.DeleteFunc(users.List(view), func(user User) bool { return !by.manages(user) })
}

// Add adds a user, who is a viewer unless the settings say otherwise.
func (a *Accounts) Add(ctx context.Context, by User, name string, settings Settings) (user User, err error) {
	if name = fold(name); strings.Trim(name, ".") == "" || name != rules.Text(name, maxNameBytes) || strings.ContainsAny(name, "/ ") {
		return user, model.Errorf(model.Invalid, "a user's name is an e-mail address, or another word of up to %d bytes with no slash", maxNameBytes)
	}
	hash, err := a.hash(ctx, settings.Password)
	if err != nil {
		return user, err
	}
	err = a.catalog.Update(ctx, func(draft *catalog.View) error {
		if _, taken := users.Get(draft, name); taken {
			return model.Errorf(model.Conflict, "the name %s is taken", name)
		}
		user = User{ID: model.NewID(), Name: name, Role: Viewer, CustomerID: by.CustomerID, PasswordHash: hash, Created: a.clock().UTC()}
		return save(draft, by, &user, settings)
	})
	return user, err
}

// Change applies settings to a user. A new password ends the user's sessions.
func (a *Accounts) Change(ctx context.Context, by User, name string, settings Settings) (changed User, err error) {
	var hash []byte
	if settings.Password != "" {
		if hash, err = a.hash(ctx, settings.Password); err != nil {
			return changed, err
		}
	}
	err = a.update(ctx, by, name, func(draft *catalog.View, user User) error {
		if changed = user; hash != nil {
			changed.PasswordHash = hash
			endSessions(draft, user)
		}
		return save(draft, by, &changed, settings)
	})
	return changed, err
}

// Remove removes a user.
func (a *Accounts) Remove(ctx context.Context, by User, name string) error {
	return a.update(ctx, by, name, func(draft *catalog.View, user User) error {
		endSessions(draft, user)
		users.Delete(draft, user.Name)
		return nil
	})
}

// Revoke signs a user out everywhere.
func (a *Accounts) Revoke(ctx context.Context, by User, name string) error {
	return a.update(ctx, by, name, func(draft *catalog.View, user User) error {
		endSessions(draft, user)
		return nil
	})
}

// update finds a user whom by manages. Any other looks like one who does not exist.
func (a *Accounts) update(ctx context.Context, by User, name string, change func(*catalog.View, User) error) error {
	return a.catalog.Update(ctx, func(draft *catalog.View) error {
		user, found := users.Get(draft, fold(name))
		if !found || !by.manages(user) {
			return model.Errorf(model.NotFound, "there is no user %q: see `byline user list`", name)
		}
		return change(draft, user)
	})
}

func save(draft *catalog.View, by User, user *User, settings Settings) error {
	if settings.Role != "" {
		user.Role = settings.Role
	}
	switch {
	case !slices.Contains(Roles, user.Role):
		return model.Errorf(model.Invalid, "unknown role %q: use viewer, manager or admin", user.Role)
	case !by.Is(Manager) || !by.Is(user.Role):
		return model.Errorf(model.Forbidden, "a %s cannot give the role %s", by.Role, user.Role)
	case user.Role == Admin && settings.Customer != "":
		return model.Errorf(model.Invalid, "an admin sees every customer: name no customer, or choose another role")
	case user.Role == Admin:
		user.CustomerID = ""
	case settings.Customer != "":
		customer, found := draft.CustomerNamed(settings.Customer)
		if user.CustomerID = customer.ID; !found || !by.manages(*user) {
			return model.Errorf(model.NotFound, "there is no customer %q: see `byline customer list`", settings.Customer)
		}
	case user.CustomerID == "":
		customers := catalog.Customers.List(draft)
		if len(customers) != 1 {
			return model.Errorf(model.Invalid, "a %s belongs to a customer, and there are %d: add a site first, and name its customer", user.Role, len(customers))
		}
		user.CustomerID = customers[0].ID
	}
	return users.Put(draft, user.Name, *user)
}
