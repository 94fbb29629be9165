package doctor

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"path"
	"strings"
)

// content reads what a client would: from the OCI API, from a chart repository, or both.
func (e *exam) content(ctx context.Context) bool {
	// No token is fetched yet, so that a registry is told from its token service.
	root, err := e.getAnonymously(ctx, "/v2/")
	switch status := statusOf(err); {
	case err == nil && !isPage(root):
		e.add(checkRegistry.passes("the OCI API answers"), checkLogin.passes("none is needed"))
	case status == http.StatusUnauthorized:
		e.add(checkRegistry.passes("the OCI API answers"))
		if !e.login(ctx, func() error { return e.tryLogin(ctx) }) {
			return false
		}
	case status >= http.StatusInternalServerError || status == 0 && err != nil:
		return e.add(e.readFailure(checkRegistry, "/v2/", err))
	default:
		return e.chartRepository(ctx, err)
	}

	t := e.target
	if t.path == "" {
		e.anyManifest(ctx)
	} else if e.namedManifest(ctx) {
		t.path = ""
	}
	if t.path != "" {
		return e.add(e.index(ctx, t.path))
	}
	// Most registries have no index, and say so in many ways.
	if index, err := e.get(ctx, t.url("/index.yaml")); statusOf(err) >= http.StatusInternalServerError || err == nil && !isPage(index) {
		return e.add(e.index(ctx, ""))
	}
	return true
}

// tryLogin makes the least request that shows what a login is worth. Public registries give
// anonymous tokens only for a repository.
func (e *exam) tryLogin(ctx context.Context) error {
	_, err := e.get(ctx, e.target.url("/v2/"))
	if t := e.target; denied(err) && t.reference != "" {
		_, err = e.get(ctx, t.url("/v2/"+t.path+"/manifests/"+t.reference), manifestTypes...)
	} else if denied(err) && t.path != "" {
		_, err = e.firstTag(ctx, t.path)
	}
	return err
}

// chartRepository examines a server that has no OCI API, for the reason given.
func (e *exam) chartRepository(ctx context.Context, why error) bool {
	file := path.Join("/", e.target.path, "index.yaml")
	index, err := e.getAnonymously(ctx, file)
	locked := statusOf(err) == http.StatusUnauthorized
	if e.target.oci || !locked && !errors.Is(err, errTooLarge) && (err != nil || isPage(index)) {
		return e.add(e.notARegistry(why))
	}
	e.add(checkRegistry.passes("a chart repository, with no OCI API"))
	getIndex := func() error {
		_, err := e.get(ctx, e.target.url(file))
		return err
	}
	if locked && !e.login(ctx, getIndex) {
		return false
	}
	return e.add(e.index(ctx, e.target.path))
}

func (e *exam) notARegistry(why error) Finding {
	r, refused := errors.AsType[refusal](why)
	switch {
	case strings.HasPrefix(r.server, "AirTunes"):
		return checkRegistry.fails("macOS's AirPlay Receiver holds this port").fix("give the registry another port, such as 5001, or turn the receiver off in System Settings")
	case refused:
		return checkRegistry.fails("this is no registry: for /v2/ %s answers %v", "the server"+onlyIf(r.server != "", " ("+r.server+")"), r).
			fix("check the host and the port, and that any proxy in front passes /v2/ on; for a chart repository, give its whole URL")
	default:
		return checkRegistry.fails("this is no registry: /v2/ is a web page").
			fix("check the host and the port, and that no sign-in page stands in front of the registry")
	}
}

func isPage(a answer) bool {
	return bytes.HasPrefix(bytes.TrimSpace(a.body), []byte("<"))
}
