package upstream

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strings"

	"github.com/opencontainers/go-digest"
)

var nextLink = regexp.MustCompile(`(?i)<([^>]*)>[^<]*;\s*rel\s*=\s*"?(?:[^";,]*\s)?next\b`)

func listRequest(accept string) request {
	req := apiRequest(http.MethodGet, accept)
	req.header.Set("Accept-Encoding", "gzip")
	return req
}

// pager walks the pages of a list.
type pager struct {
	repository *Repository
	target     target
	request    request
	maxPages   int
	limit      int64 // of one page

	// read takes in a page. It may return the query of a page that is worth a try if
	// the registry links to none.
	read func(content []byte) (next string, err error)
}

// all reads the page with the given query and those after it, until one comes again.
func (p pager) all(ctx context.Context, query string) error {
	visited := map[digest.Digest]bool{}
	for guessed := false; !visited[digest.FromString(query)]; {
		if len(visited) == p.maxPages {
			return failf("the list has more than the limit of %d pages", p.maxPages)
		}
		visited[digest.FromString(query)] = true
		linked, guess, err := p.page(ctx, query)
		switch {
		case guessed && failureOf(err).permanent():
			return nil
		case err != nil && len(visited) > 1:
			return asStepFailure(err)
		case err != nil || linked+guess == "":
			return err
		}
		guessed = linked == ""
		query = cmp.Or(linked, guess)
	}
	return nil
}

// page returns the query of the next page, as the registry and as read have it. Only
// a link's query is used: behind a proxy, its host and path are often internal ones.
func (p pager) page(ctx context.Context, query string) (linked, guess string, err error) {
	u := *p.target.url
	u.RawQuery = strings.Trim(u.RawQuery+"&"+query, "&")
	t := p.target
	t.url = &u
	a, content, err := p.repository.lookUp(ctx, t, p.request, p.limit)
	if err != nil {
		return "", "", err
	}
	guess, err = p.read(content)
	if err != nil {
		return "", "", err
	}
	link := nextLink.FindStringSubmatch(strings.Join(a.header.Values("Link"), ","))
	if link == nil {
		return "", guess, nil
	}
	_, linked, _ = strings.Cut(link[1], "?")
	if linked == "" {
		return "", "", failf("the link to the next page does not say where that starts")
	}
	return linked, guess, nil
}
