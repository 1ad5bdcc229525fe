// Package httpx holds what Byline's HTTP handlers share: problem documents, JSON and limited bodies.
package httpx

import (
	"encoding/json"
	"log/slog"
	"net/http"

	"byline/internal/model"
)

// Outages and budgets clear within seconds, and a refusal is cheap.
const retryAfterSecs = "2"

// Problem is an RFC 9457 problem document.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

// NewProblem returns a problem that needs no type beyond its status.
func NewProblem(status int, detail string) Problem {
	return Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: detail}
}

func (p Problem) Error() string { return p.Detail }

// Status returns the HTTP status for an error's code.
func Status(err error) int {
	switch model.CodeOf(err) {
	case model.Invalid:
		return http.StatusBadRequest
	case model.Unauthorized:
		return http.StatusUnauthorized
	case model.Forbidden:
		return http.StatusForbidden
	case model.NotFound:
		return http.StatusNotFound
	case model.Conflict:
		return http.StatusConflict
	case model.TooLarge:
		return http.StatusRequestEntityTooLarge
	case model.Busy:
		return http.StatusTooManyRequests
	case model.Unavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

// Explain returns what a client may be told about an error. An internal one is logged, not shown.
func Explain(r *http.Request, logger *slog.Logger, err error) Problem {
	switch status := Status(err); {
	case status != http.StatusInternalServerError:
		return NewProblem(status, err.Error())
	case r.Context().Err() != nil:
		return NewProblem(http.StatusServiceUnavailable, "the request ended before its answer was ready: try again")
	default:
		// The query is left out: it may hold a secret or a reader's id.
		logger.ErrorContext(r.Context(), "request failed", "method", r.Method, "path", r.URL.Path, "error", err)
		return NewProblem(status, "internal error: the server's log has the cause")
	}
}

// Fail answers with the problem document for an error.
func Fail(w http.ResponseWriter, r *http.Request, logger *slog.Logger, err error) {
	problem := Explain(r, logger, err)
	WriteProblem(w, problem.Status, problem)
}

// WriteProblem answers with a Problem, or with a struct that embeds one.
func WriteProblem(w http.ResponseWriter, status int, problem any) {
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", retryAfterSecs)
	}
	_ = write(w, status, "application/problem+json", problem) // problems always encode
}

// JSON answers with a value. It fails only if the value does not encode, and has then written nothing.
func JSON(w http.ResponseWriter, status int, value any) error {
	return write(w, status, "application/json", value)
}

func write(w http.ResponseWriter, status int, contentType string, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	SetContentType(w, contentType)
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // nobody is left to tell
	return nil
}

// SetContentType labels a private answer, which browsers must neither keep nor read as anything else.
func SetContentType(w http.ResponseWriter, contentType string) {
	header := w.Header()
	header["Content-Type"] = []string{contentType}
	header["X-Content-Type-Options"] = []string{"nosniff"}
	header["Cache-Control"] = []string{"no-store"}
}
