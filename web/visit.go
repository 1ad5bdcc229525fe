package web

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"time"

	"byline/api/httpx"
	"byline/internal/accounts"
	"byline/internal/catalog"
	"byline/internal/query"
)

// visit is one request, and the data of the page that answers it. Templates read what is exported.
type visit struct {
	*dashboard
	w    http.ResponseWriter
	r    *http.Request
	ctx  context.Context
	view *catalog.View

	User   accounts.User
	Params url.Values
	Scope  *scope
	// Now is on the scope's clock.
	Now time.Time

	Title string
	// Tab names the part of the navigation that is current.
	Tab string
	// Refresh is how many seconds pass before the page's live part is fetched again. 0 is never.
	Refresh int
	// Notice says what a form did, and Secret is what it made, which is shown only once.
	Notice, Secret string
	// Problem is why a form was refused, or why no panel has anything to show.
	Problem string
	status  int
	Page    any

	question query.Question
	loading  sync.WaitGroup
	outcomes []*outcome
	Freshness
}

// Field returns a field of the form that was sent.
func (v *visit) Field(name string) string { return v.r.PostForm.Get(name) }

// Theme returns "light" or "dark" if the user has chosen one.
func (v *visit) Theme() string {
	if cookie, err := v.r.Cookie("byline-theme"); err == nil && (cookie.Value == "light" || cookie.Value == "dark") {
		return cookie.Value
	}
	return ""
}

// Here returns this page's URL with some parameters changed, given as names and values. An empty value removes one.
func (v *visit) Here(changes ...string) string {
	params := maps.Clone(v.Params)
	params.Del(skipParam) // whatever changes, it is another list
	return link(v.r.URL.EscapedPath(), params, changes...)
}

// link may change params.
func link(path string, params url.Values, changes ...string) string {
	if params == nil {
		params = url.Values{}
	}
	for i := 0; i+1 < len(changes); i += 2 {
		if params.Set(changes[i], changes[i+1]); changes[i+1] == "" {
			params.Del(changes[i])
		}
	}
	if len(params) == 0 {
		return path
	}
	return path + "?" + params.Encode()
}

func (v *visit) redirect(to string) error {
	http.Redirect(v.w, v.r, to, http.StatusSeeOther)
	return nil
}

// refuse puts an error on the page that is about to be shown.
func (v *visit) refuse(err error) {
	problem := httpx.Explain(v.r, v.Logger, err)
	v.Problem, v.status = sentence(problem.Detail), problem.Status
}

// form returns the handler of a form. Unless act says where to go next, the form's page is shown with the outcome.
func form(act func(*visit) (next string, err error), page func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		next, err := act(v)
		switch {
		case err != nil:
			v.refuse(err)
		case next != "":
			return v.redirect(next)
		default:
			v.r.PostForm = nil // so that the page's fields are empty again
		}
		if v.view, err = v.Catalog.View(v.ctx); err != nil {
			return err
		}
		return page(v)
	}
}
