package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/dustin/go-humanize"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

const (
	maxDocumentSize = 16 << 20
	maxReasonSize   = 64 << 10
)

var errTooLarge = fmt.Errorf("it is larger than %s", humanize.IBytes(maxDocumentSize))

// answer is a 200, read whole.
type answer struct {
	header http.Header
	body   []byte
	from   *url.URL // after redirects
}

// refusal is any other status.
type refusal struct {
	status int
	server string
	reason string // in the server's words, if it has any
}

func (r refusal) Error() string {
	text := http.StatusText(r.status)
	return strings.TrimSpace(fmt.Sprint(r.status, " ", text)) + onlyIf(r.reason != "" && r.reason != text, " ("+r.reason+")")
}

func statusOf(err error) int {
	r, _ := errors.AsType[refusal](err)
	return r.status
}

func denied(err error) bool {
	return statusOf(err) == http.StatusUnauthorized || statusOf(err) == http.StatusForbidden
}

// get reads u as a client would, with a login if it is asked for one.
func (e *exam) get(ctx context.Context, u *url.URL, accept ...string) (answer, error) {
	return send(ctx, e.client.Do, u, accept)
}

// getAnonymously is get with no answer to a challenge.
func (e *exam) getAnonymously(ctx context.Context, path string) (answer, error) {
	return send(ctx, e.client.Client.Do, e.target.url(path), nil)
}

func send(ctx context.Context, do func(*http.Request) (*http.Response, error), u *url.URL, accept []string) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return answer{}, err
	}
	request.Header["Accept"] = accept
	response, err := do(request)
	token, _ := errors.AsType[*errcode.ErrorResponse](err)
	if errors.Is(err, auth.ErrBasicCredentialNotFound) || token != nil && token.StatusCode < http.StatusNotFound {
		return answer{}, refusal{status: http.StatusUnauthorized}
	} else if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return answer{}, refusal{status: response.StatusCode, server: response.Header.Get("Server"), reason: reasonIn(response)}
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDocumentSize+1))
	if len(body) > maxDocumentSize {
		err = errTooLarge
	}
	return answer{header: response.Header, body: body, from: response.Request.URL}, err
}

func (e *exam) getJSON(ctx context.Context, path, query string, into any) error {
	u := e.target.url(path)
	u.RawQuery = query
	a, err := e.get(ctx, u)
	if err != nil {
		return err
	}
	return json.Unmarshal(a.body, into)
}

// reasonIn returns a registry's message, or the line of text that Atoll's other routes give.
func reasonIn(response *http.Response) string {
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxReasonSize)) // whatever came is used
	var body struct{ Errors []struct{ Message string } }
	if json.Unmarshal(text, &body) == nil && len(body.Errors) > 0 {
		text = []byte(body.Errors[0].Message)
	} else if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		return ""
	}
	line, _, _ := strings.Cut(string(text), "\n")
	return fmt.Sprintf("%.400s", line)
}

// readFailure explains why what could not be read.
func (e *exam) readFailure(c check, what string, err error) Finding {
	if r, ok := errors.AsType[refusal](err); ok {
		return e.refused(c, what, r)
	}
	if elsewhere := e.failedOrigin(err); elsewhere != "" {
		return c.fails("for %s the server sends clients to %s, which fails (%v)", what, elsewhere, innermost(err)).
			fix("let clients reach that too, or correct the server's external URL, or turn its redirects off")
	}
	return c.fails("%s cannot be read (%v)", what, innermost(err)).fix("look at the log of the server, and of any proxy in front of it")
}

func (e *exam) refused(c check, what string, r refusal) Finding {
	remedy := "look at the log of the server, and of any proxy in front of it"
	switch {
	case denied(r):
		remedy = "check the name, and log in to " + e.target.Host + " as a user who may pull it"
	case r.status == http.StatusNotFound:
		remedy = "check the name, or put it there"
	case r.status == http.StatusTooManyRequests:
		remedy = "wait, or log in for a higher limit"
	}
	return c.fails("for %s the server answers %v", what, r).fix("%s", remedy)
}

// failedOrigin returns the origin at which a request failed, if that is not the target's.
func (e *exam) failedOrigin(err error) string {
	var u *url.URL
	if token, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		u = token.URL
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		u, _ = url.Parse(request.URL)
	}
	if own := e.target.url("/"); u == nil || u.Scheme == own.Scheme && endpoint(u) == endpoint(own) {
		return ""
	}
	return u.Scheme + "://" + u.Host // its query may hold a signature
}
