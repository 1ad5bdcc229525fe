package api

import (
	"net/http"
	"time"

	"byline/api/httpx"
	"byline/internal/access"
	"byline/internal/accounts"
	"byline/internal/catalog"
)

// User is a user of the dashboard as clients see one.
type User struct {
	Name     string        `json:"name"`
	Role     accounts.Role `json:"role"`
	Customer string        `json:"customer,omitempty"`
	Created  time.Time     `json:"created"`
}

// NewUser describes a user to add. The name and the password are required.
type NewUser struct {
	Name string `json:"name"`
	accounts.Settings
}

// SignInLink opens the dashboard as the operator.
type SignInLink struct {
	Path    string    `json:"path"`
	Expires time.Time `json:"expires"`
}

func (s *server) userRoutes() []route {
	return []route{
		{method: http.MethodGet, path: v1 + "/users", need: access.Admin, handle: s.listUsers},
		{method: http.MethodPost, path: v1 + "/users", need: access.Admin, handle: s.addUser},
		{method: http.MethodPatch, path: v1 + "/users/{name}", need: access.Admin, handle: s.changeUser},
		{method: http.MethodDelete, path: v1 + "/users/{name}", need: access.Admin, handle: s.removeUser},
		{method: http.MethodDelete, path: v1 + "/users/{name}/sessions", need: access.Admin, handle: s.signUserOut},
		{method: http.MethodPost, path: v1 + "/sign-in-links", need: access.Admin, handle: s.addSignInLink},
	}
}

func showUser(view *catalog.View, user accounts.User) User {
	customer, _ := catalog.Customers.Get(view, user.CustomerID)
	return User{Name: user.Name, Role: user.Role, Customer: customer.Name, Created: user.Created}
}

func (s *server) writeUser(w http.ResponseWriter, r *request, status int, user accounts.User) error {
	view, err := s.Catalog.View(r.Context())
	if err != nil {
		return err
	}
	return httpx.JSON(w, status, showUser(view, user))
}

func (s *server) listUsers(w http.ResponseWriter, r *request) error {
	view, err := s.Catalog.Latest(r.Context())
	if err != nil {
		return err
	}
	return writeList(w, accounts.Users(view, accounts.Operator()), func(user accounts.User) User { return showUser(view, user) })
}

func (s *server) addUser(w http.ResponseWriter, r *request) error {
	var wanted NewUser
	if err := httpx.ReadJSON(r.Request, &wanted); err != nil {
		return err
	}
	user, err := s.Accounts.Add(r.Context(), accounts.Operator(), wanted.Name, wanted.Settings)
	if err != nil {
		return err
	}
	return s.writeUser(w, r, http.StatusCreated, user)
}

func (s *server) changeUser(w http.ResponseWriter, r *request) error {
	var settings accounts.Settings
	if err := httpx.ReadJSON(r.Request, &settings); err != nil {
		return err
	}
	user, err := s.Accounts.Change(r.Context(), accounts.Operator(), httpx.PathParam(r.Request, "name"), settings)
	if err != nil {
		return err
	}
	return s.writeUser(w, r, http.StatusOK, user)
}

func (s *server) removeUser(w http.ResponseWriter, r *request) error {
	return noContent(w, s.Accounts.Remove(r.Context(), accounts.Operator(), httpx.PathParam(r.Request, "name")))
}

func (s *server) signUserOut(w http.ResponseWriter, r *request) error {
	return noContent(w, s.Accounts.Revoke(r.Context(), accounts.Operator(), httpx.PathParam(r.Request, "name")))
}

func (s *server) addSignInLink(w http.ResponseWriter, r *request) error {
	path, err := s.Accounts.Link(r.Context(), "/")
	if err != nil {
		return err
	}
	return httpx.JSON(w, http.StatusCreated, SignInLink{Path: path, Expires: s.Clock().Add(accounts.LinkLife).UTC()})
}
