package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/web/view"
	"github.com/atoll/atoll/registry/store"
)

func api[T any](h *handler, ask question[T]) endpoint {
	return func(w http.ResponseWriter, r *http.Request) error {
		answer, err := ask.of(h, r)
		if err == nil {
			sendJSON(w, http.StatusOK, answer)
		}
		return err
	}
}

func sendJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has left
}

func page[T any](h *handler, template string, ask question[T]) endpoint {
	return func(w http.ResponseWriter, r *http.Request) error {
		answer, err := ask.of(h, r)
		if err != nil {
			return err
		}
		return render(w, http.StatusOK, template, frameOf(h, r, answer))
	}
}

// render sends a whole page or nothing.
func render[T any](w http.ResponseWriter, status int, template string, f frame[T]) error {
	var html bytes.Buffer
	if err := templates()[template].Execute(&html, f); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // the client has left
	return nil
}

// unknown tells a wrong method from a wrong path.
func (h *handler) unknown(w http.ResponseWriter, r *http.Request) error {
	for method, allow := range map[string]string{http.MethodGet: "GET, HEAD", http.MethodPost: "POST"} {
		_, pattern := h.mux.Handler(&http.Request{Method: method, URL: r.URL})
		if pattern != anyOther && pattern != otherAction {
			w.Header().Set("Allow", allow)
			return refusal{http.StatusMethodNotAllowed, "this route only answers " + method}
		}
	}
	return refusal{http.StatusNotFound, "there is nothing at this address; check its spelling"}
}

type refusal struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (r refusal) Error() string { return r.Message }

func (h *handler) refuse(w http.ResponseWriter, r *http.Request, err error) {
	answer := refusal{http.StatusInternalServerError, err.Error()}
	switch {
	case errors.As(err, &answer):
	case errors.As(err, new(view.QueryError)):
		answer.Status = http.StatusBadRequest
	case errors.Is(err, store.ErrNotFound):
		answer.Status = http.StatusNotFound
	case errors.Is(err, store.ErrUnavailable):
		answer.Status = http.StatusServiceUnavailable
	case r.Context().Err() == nil:
		h.log.Error("a page failed", "path", r.URL.Path, "error", err)
	}
	if strings.HasPrefix(r.URL.Path, "/api") && !fromForm(r) {
		sendJSON(w, answer.Status, answer)
		return
	}
	if err := render(w, answer.Status, "error", frameOf(h, r, answer)); err != nil {
		http.Error(w, answer.Message, answer.Status)
	}
}
