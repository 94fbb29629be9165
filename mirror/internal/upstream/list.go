package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
)

const (
	// tagsPerPage is the most that ECR allows.
	tagsPerPage = 1000

	maxPages = 5000
	maxTags  = 500_000
	// maxTagPageSize is large because GCR ignores n, and describes every manifest too.
	maxTagPageSize = 32 << 20
	// cheapTagPageSize takes a page of the longest tags several times over.
	cheapTagPageSize = 1 << 20

	// maxReferrersSize bounds all the pages of one list together.
	maxReferrersSize = 16 << 20
)

var nextLink = regexp.MustCompile(`(?i)<([^>]*)>[^<]*;\s*rel\s*=\s*"?(?:[^";,]*\s)?next\b`)

// Tags returns all the repository's tags, each once, in the registry's order.
func (r *Repository) Tags(ctx context.Context) ([]string, error) {
	tags, err := r.tags(ctx, maxPages, maxTagPageSize)
	if err != nil {
		return nil, err
	}
	return tags, nil
}

// CheapTags is Tags for a caller that can do without them. It fails past a number of pages, at a large
// page, and while the host holds lists back. What it has read by then comes with the error.
func (r *Repository) CheapTags(ctx context.Context, pages int) ([]string, error) {
	t, err := r.target(ctx, "tags/list")
	if err == nil && r.limitsAt(t).tagLists.active() {
		return nil, failure{problem: "the host holds lists of tags back", kind: ErrLimited}
	}
	return r.tags(ctx, min(pages, maxPages), cheapTagPageSize)
}

func (r *Repository) tags(ctx context.Context, maxPages int, pageSize int64) ([]string, error) {
	var list tagList
	t, err := r.target(ctx, "tags/list")
	if err == nil {
		pages := pager{
			repository: r,
			target:     t,
			request:    listRequest("application/json, */*"),
			maxPages:   maxPages,
			limit:      pageSize,
			read:       list.add,
		}
		err = pages.all(ctx, "n="+strconv.Itoa(tagsPerPage))
		if failureOf(err).rejected() && len(list.tags) == 0 {
			err = pages.all(ctx, "")
		}
	}
	return list.tags, about("tags of "+r.name(), err)
}

type tagList struct {
	tags []string
	seen map[string]bool
}

func (l *tagList) add(content []byte) (next string, err error) {
	var page struct {
		Name string
		Tags json.RawMessage
	}
	var tags []string
	if json.Unmarshal(content, &page) != nil || json.Unmarshal(page.Tags, &tags) != nil && (page.Tags != nil || page.Name == "") {
		return "", notJSON(content, "a list of tags")
	}
	if l.seen == nil {
		l.seen = map[string]bool{}
	}
	for _, tag := range tags {
		if naming.ValidTag(tag) && !l.seen[tag] {
			l.seen[tag] = true
			l.tags = append(l.tags, tag)
		}
		if len(l.tags) > maxTags {
			return "", failf("there are more than the limit of %d", maxTags).fix("name the tags that you need")
		}
	}
	if len(tags) != tagsPerPage {
		return "", nil
	}
	// Some registries cut the list at n and send no Link.
	return url.Values{"n": {strconv.Itoa(tagsPerPage)}, "last": {tags[len(tags)-1]}}.Encode(), nil
}

// Referrers returns the manifests whose subject is d, by the referrers API. It fails
// with [ErrUnsupported] if the registry lacks that, and the fallback tag must be read.
func (r *Repository) Referrers(ctx context.Context, d digest.Digest) ([]ocispec.Descriptor, error) {
	list := referrerList{seen: map[digest.Digest]bool{}}
	t, err := r.byDigest(ctx, "referrers", d)
	if err == nil {
		req := listRequest(ocispec.MediaTypeImageIndex)
		// ghcr.io has no such API, and sends clients on to github.com, which soon answers 429.
		req.noSeeOther = true
		pages := pager{repository: r, target: t, request: req, maxPages: maxPages, limit: maxReferrersSize, read: list.add}
		err = pages.all(ctx, "")
	}
	// The specification says 404, but an unknown route also gets 400, 401, 403, 405, 406
	// or a web page. A real refusal shows again when the fallback tag is read.
	if f := failureOf(err); list.size == 0 && (f.status != 0 && f.attempts == 0 || errors.Is(err, ErrUnsupported)) {
		err = failure{problem: "the registry has no referrers API", kind: ErrUnsupported, status: f.status}
	}
	if err != nil {
		return nil, about("referrers of "+r.manifestName(string(d)), err)
	}
	return list.referrers, nil
}

// Refused reports whether err comes of a 401 or a 403. An [ErrUnsupported] may then pass.
func Refused(err error) bool { return failureOf(err).refused() }

type referrerList struct {
	referrers []ocispec.Descriptor
	seen      map[digest.Digest]bool
	size      int
}

func (l *referrerList) add(content []byte) (next string, err error) {
	var page ocispec.Index
	if json.Unmarshal(content, &page) != nil || page.Manifests == nil && page.MediaType != ocispec.MediaTypeImageIndex {
		f := notJSON(content, "an index")
		f.kind = ErrUnsupported
		return "", f
	}
	l.size += len(content)
	if l.size > maxReferrersSize {
		return "", failf("the list is larger than the limit of %d MiB", maxReferrersSize>>20)
	}
	for _, desc := range page.Manifests {
		if desc.Digest.Validate() == nil && !l.seen[desc.Digest] {
			l.seen[desc.Digest] = true
			l.referrers = append(l.referrers, desc)
		}
	}
	return "", nil
}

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
		switch f := failureOf(err); {
		case guessed && f.status != 0 && f.attempts == 0:
			return nil
		case err != nil && len(visited) > 1:
			return asFault(err)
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
