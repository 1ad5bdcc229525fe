package api

import (
	"context"
	"net/http"

	"byline/api/httpx"
	"byline/internal/access"
	"byline/internal/accounts"
	"byline/internal/model"
	"byline/internal/newsroom"
	"byline/internal/query"
)

// NewsroomDeps is what the routes of this file, and those of users, work with.
type NewsroomDeps struct {
	Accounts *accounts.Accounts
	Desk     newsroom.Desk
}

func (s *server) newsroomRoutes() []route {
	routes := s.userRoutes()
	for _, owner := range []string{sitePath, customerPath} {
		routes = append(routes,
			s.deskRoute(owner+"/now/readers", withFixedRange(s.Desk.Readers)),
			s.deskRoute(owner+"/now/today", withFixedRange(s.Desk.Today)),
			s.deskRoute(owner+"/now/top/{thing}", withThing(s.Desk.Live), "sort", "limit"),
			s.deskRoute(owner+"/output/{thing}", withThing(s.Desk.Output), "sort", "limit", "cursor"),
			s.deskRoute(owner+"/comparison", s.comparison, "interval"),
			s.deskRoute(owner+"/standing", s.standing, "key"),
		)
	}
	return routes
}

type deskAnswer func(*request, query.Question) (any, error)

func (s *server) deskRoute(path string, answer deskAnswer, params ...string) route {
	handle := func(w http.ResponseWriter, r *request) error {
		question, err := query.Parse(r.query, params...)
		if err == nil {
			question.Sites, err = s.sites(r)
		}
		if err != nil {
			return err
		}
		figures, err := answer(r, question)
		if err != nil {
			return err
		}
		return httpx.JSON(w, http.StatusOK, figures)
	}
	return route{method: http.MethodGet, path: path, need: access.Read, checksParams: true, handle: handle}
}

func withFixedRange[T any](ask func(context.Context, query.Question) (T, error)) deskAnswer {
	return func(r *request, question query.Question) (any, error) {
		if question.From != "" || question.To != "" {
			return nil, model.Errorf(model.Invalid, `this report has a range of its own: leave out "from" and "to"`)
		}
		return ask(r.Context(), question)
	}
}

func withThing[T any](ask func(context.Context, query.Question, model.Thing) (T, error)) deskAnswer {
	return func(r *request, question query.Question) (any, error) {
		thing, err := query.ParseThing(httpx.PathParam(r.Request, "thing"))
		if err != nil {
			return nil, err
		}
		return ask(r.Context(), question, thing)
	}
}

func (s *server) comparison(r *request, question query.Question) (any, error) {
	return s.Desk.Compare(r.Context(), question)
}

func (s *server) standing(r *request, question query.Question) (any, error) {
	page := r.query.Get("key")
	if page == "" {
		return nil, model.Errorf(model.Invalid, `the parameter "key" is required: the article's URL`)
	}
	return s.Desk.Standing(r.Context(), question, page)
}
