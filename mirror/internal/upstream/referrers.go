package upstream

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// maxReferrersSize bounds all the pages of one list together.
const maxReferrersSize = 16 << 20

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
	if f := failureOf(err); list.size == 0 && (f.permanent() || errors.Is(err, ErrUnsupported)) {
		err = failure{problem: "the registry has no referrers API", kind: ErrUnsupported, status: f.status}
	}
	if err != nil {
		return nil, about("referrers of "+r.manifestName(string(d)), err)
	}
	return list.referrers, nil
}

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
