package upstream

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"io"
	"net/http"
	"strings"
)

// nexusPolicy is the Content-Security-Policy of all that Nexus serves from a repository.
// Unlike its Server header, it outlasts a reverse proxy.
const nexusPolicy = "sandbox allow-forms allow-modals allow-popups allow-presentation allow-scripts allow-top-navigation"

// reason is what the body of an error says. Either part may be empty.
type reason struct {
	code string // for programs
	text string // for people
}

// reasonIn returns the reason that a registry, a token service, an object store or
// ChartMuseum gives. Any other body is a page of markup, or an echo of the request.
func reasonIn(body io.Reader) reason {
	content, _ := io.ReadAll(io.LimitReader(body, maxErrorBody))
	var store struct {
		XMLName xml.Name `xml:"Error"`
		Code    string   // the rest may quote a signature
	}
	if xml.Unmarshal(content, &store) == nil {
		return reason{code: store.Code, text: store.Code}
	}
	var answer struct {
		Errors  []struct{ Code, Message string }
		Details string
		Error   string
	}
	_ = json.Unmarshal(content, &answer) // whatever could be read is used
	if len(answer.Errors) > 0 {
		first := answer.Errors[0]
		return reason{code: first.Code, text: cmp.Or(first.Message, first.Code)}
	}
	return reason{text: cmp.Or(answer.Details, answer.Error)}
}

// meantStatus returns the status that is usual for what resp says, which some
// services say with another.
func meantStatus(resp *http.Response, why reason) int {
	status := resp.StatusCode
	switch {
	case status == http.StatusBadRequest && why.code == "DENIED":
		// ECR Public, for an expired token: https://github.com/aws/containers-roadmap/issues/2835
		return http.StatusForbidden
	case status == http.StatusServiceUnavailable && (why.code == "ServerBusy" || why.code == "SlowDown"):
		// Azure's and Amazon's object stores, past an account's limit.
		return http.StatusTooManyRequests
	case status == http.StatusForbidden && fromMicrosoftsFirewall(resp.Header):
		// It blocks some requests, and lets the same ones pass a moment later:
		// https://github.com/microsoft/containerregistry/issues/188
		return http.StatusTooManyRequests
	case status == http.StatusNotFound && resp.Request.Method == http.MethodHead && fromNexus(resp.Header):
		// It says so of tags that it serves to GET: https://github.com/crazy-max/diun/issues/1614
		return http.StatusMethodNotAllowed
	}
	return status
}

// fromMicrosoftsFirewall tells the edge's own answers from those of a registry or a store behind it.
func fromMicrosoftsFirewall(header http.Header) bool {
	contentType := header.Get("Content-Type")
	page := contentType == "" || strings.HasPrefix(contentType, "text/html")
	return page && header.Get("X-MSEdge-Ref") != "" && header.Get("Docker-Distribution-Api-Version") == ""
}

func fromNexus(header http.Header) bool {
	return strings.HasPrefix(header.Get("Server"), "Nexus/") || header.Get("Content-Security-Policy") == nexusPolicy
}
