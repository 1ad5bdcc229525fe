package api

import (
	"net/http"
	"net/url"
	"time"

	"byline/api/httpx"
	"byline/internal/access"
	"byline/internal/alerts"
)

// AlertDeps is what the routes of this file work with.
type AlertDeps struct {
	Alerts *alerts.Service
}

// Alert is an alert as clients see it. Only the answer that makes it has the secret, and the webhook's path.
type Alert struct {
	ID string `json:"id"`
	alerts.Rule
	alerts.Status
	Created time.Time `json:"created"`
	Secret  string    `json:"secret,omitempty"`
}

func (s *server) alertRoutes() []route {
	const path = sitePath + "/alerts"
	return []route{
		{method: http.MethodGet, path: path, need: access.Admin, handle: s.listAlerts},
		{method: http.MethodPost, path: path, need: access.Admin, handle: s.addAlert},
		{method: http.MethodDelete, path: path + "/{id}", need: access.Admin, handle: s.removeAlert},
		{method: http.MethodPost, path: path + "/{id}/test", need: access.Admin, handle: s.testAlert},
	}
}

func (s *server) addAlert(w http.ResponseWriter, r *request) error {
	var rule alerts.Rule
	if err := httpx.ReadJSON(r.Request, &rule); err != nil {
		return err
	}
	alert, err := s.Alerts.Add(r.Context(), r.site, rule)
	if err != nil {
		return err
	}
	return httpx.JSON(w, http.StatusCreated, Alert{ID: alert.ID, Rule: alert.Rule, Created: alert.Created, Secret: alert.Secret})
}

func (s *server) listAlerts(w http.ResponseWriter, r *request) error {
	stored, err := s.Alerts.List(r.Context(), r.site)
	if err != nil {
		return err
	}
	list := List[Alert]{Rows: []Alert{}}
	for _, alert := range stored {
		status, err := s.Alerts.Status(r.Context(), alert)
		if err != nil {
			return err
		}
		webhook, _ := url.Parse(alert.Webhook) // it was checked when it was added
		alert.Webhook = webhook.Scheme + "://" + webhook.Host
		list.Rows = append(list.Rows, Alert{ID: alert.ID, Rule: alert.Rule, Status: status, Created: alert.Created})
	}
	return httpx.JSON(w, http.StatusOK, list)
}

func (s *server) removeAlert(w http.ResponseWriter, r *request) error {
	alert, err := s.Alerts.Find(r.Context(), r.site, httpx.PathParam(r.Request, "id"))
	if err != nil {
		return err
	}
	return noContent(w, s.Alerts.Remove(r.Context(), alert))
}

func (s *server) testAlert(w http.ResponseWriter, r *request) error {
	alert, err := s.Alerts.Find(r.Context(), r.site, httpx.PathParam(r.Request, "id"))
	if err != nil {
		return err
	}
	return noContent(w, s.Alerts.Test(r.Context(), r.site, alert))
}
