package upstream

import (
	"context"
	"encoding/json"
	"net/url"
	"strconv"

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
)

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
