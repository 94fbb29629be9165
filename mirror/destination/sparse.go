package destination

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// untrimmedAnnotation has the very bytes of the index that was trimmed. A delta counts on
// them being there, and they are what the index's signatures are of.
const untrimmedAnnotation = "vnd.atoll.original.index"

// SparseRemedy says how an index keeps its digest.
const SparseRemedy = "to keep its digest, sync it with no platforms key, or let the registry take such an index, as the stock one does with validation.manifests.indexes.platforms: none"

// prepareSparse is for an index that lists manifests which are not there. That keeps its digest if the
// registry takes it, which is tried anew by each push. Otherwise it gives way to one without them.
func (r repository) prepareSparse(ctx context.Context, index *store.Manifest, tags []store.Tag, children placement, out *Outcome) (*store.Manifest, error) {
	if !r.opts.DryRun {
		if err := r.ensure(ctx, index, out); !errors.Is(err, upstream.ErrRejected) {
			return index, err
		}
	}
	if err := r.keepEarlier(ctx, index, tags, children); err != nil {
		return nil, err
	}
	trimmed, err := trim(index, children)
	if err != nil {
		return nil, err
	}
	had, err := r.had(ctx, trimmed.Digest)
	if r.opts.DryRun && !had {
		out.warn(problem.New("", "its index lists platforms that are not stored, so it gets the digest %s if the registry refuses that", trimmed.Digest))
		return index, err
	}
	return trimmed, err
}

// keepEarlier adds the platforms that an earlier push has brought, perhaps from another bundle.
func (r repository) keepEarlier(ctx context.Context, index *store.Manifest, tags []store.Tag, children placement) error {
	for _, tag := range tags {
		earlier, err := r.read(ctx, tag.Name)
		if err != nil {
			return err
		}
		if untrimmed(earlier, index.Digest) == nil {
			continue
		}
		for _, child := range earlier.Children {
			children[child.Digest] = child
		}
	}
	return nil
}

// trim returns index with only the children that are there. All that Atoll does not know of it stays.
func trim(index *store.Manifest, children placement) (*store.Manifest, error) {
	var fields map[string]json.RawMessage
	var lists struct{ Manifests []map[string]json.RawMessage }
	if err := errors.Join(json.Unmarshal(index.Raw, &fields), json.Unmarshal(index.Raw, &lists)); err != nil {
		return nil, err
	}
	kept := []map[string]json.RawMessage{}
	for _, entry := range lists.Manifests {
		var listed digest.Digest
		_ = json.Unmarshal(entry["digest"], &listed) // with none, it is not there
		child, there := children[listed]
		if !there {
			continue
		}
		if child.Digest != listed {
			entry["digest"] = fmt.Appendf(nil, "%q", child.Digest)
			entry["size"] = fmt.Append(nil, child.Size)
			delete(entry, "data")
		}
		kept = append(kept, entry)
	}
	annotations := map[string]string{}
	maps.Copy(annotations, index.Annotations)
	annotations[originalAnnotation] = index.Digest.String()
	annotations[untrimmedAnnotation] = string(index.Raw)
	fields["manifests"], _ = json.Marshal(kept) // it has just been read
	fields["annotations"], _ = json.Marshal(annotations)
	return encode(fields)
}

func encode[T any](manifest T) (*store.Manifest, error) {
	raw, err := json.Marshal(manifest)
	if err != nil {
		return nil, err
	}
	return store.ParseManifest(raw, "")
}

// untrimmed returns the index with digest d if m, which may be nil, was trimmed from that.
func untrimmed(m *store.Manifest, d digest.Digest) *store.Manifest {
	if m == nil {
		return nil
	}
	original, err := store.ParseManifest([]byte(m.Annotations[untrimmedAnnotation]), d)
	if err != nil {
		return nil
	}
	return original
}

// checkPins withholds what names an image by a digest that the registry has refused.
func (t *target) checkPins(n *graph.Node) error {
	for e := range n.Out() {
		if pins(e) && t.outcomes[e.To].Replacement != "" { // such an image has had its turn
			return problem.New(problem.Failed, "%w: %s: the registry refuses its index, which lists platforms that are not stored", graph.ErrWithheld, e).Fix(SparseRemedy)
		}
	}
	return nil
}

// pins reports whether an install pulls the index that e leads to by its digest.
func pins(e *graph.Edge) bool {
	if e.Image == nil || !e.To.Index {
		return false
	}
	_, ref, _ := e.Image.Place() // the walk has read it
	return ref.Digest != "" && (e.Image.Essential() || e.Kind == graph.CarvelImage)
}
