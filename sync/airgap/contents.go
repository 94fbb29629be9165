package airgap

import (
	"cmp"
	"context"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Content is one name in a file, and what an import does with it.
type Content struct {
	// Name is REPO:TAG or REPO@DIGEST at Atoll, or a plain file's URL.
	Name string `json:"name"`
	// Kind is "" where the manifest is neither in the file nor in the store.
	Kind ContentKind `json:"kind,omitempty"`
	// Digest is that of its manifest, or of a plain file's content.
	Digest digest.Digest `json:"digest"`
	// Size is that of its blobs, and Carried that of those in the file. A delta leaves some out.
	Size    int64  `json:"size"`
	Carried int64  `json:"carried"`
	Change  Change `json:"change"`
	// From is where a tag that is moved or kept points before the import.
	From digest.Digest `json:"from,omitempty"`
	// Signers has one for each signatures rule that it is under.
	Signers []graph.Signer `json:"signers,omitempty"`
}

// ContentKind says what a name stands for.
type ContentKind string

// The kinds.
const (
	ChartContent ContentKind = "chart"
	ImageContent ContentKind = "image"
	FileContent  ContentKind = "file"
	// AttachmentContent is a signature, an attestation or an SBOM.
	AttachmentContent ContentKind = "attachment"
)

// Change is what becomes of a name.
type Change string

// The changes. A warning says why a name is kept, and a failure why it is withheld.
const (
	Added     Change = "new"
	Moved     Change = "moved"
	Unchanged Change = "unchanged"
	Kept      Change = "kept"
	Withheld  Change = "withheld"
)

// noteContents adds each name of an item that has been committed or withheld.
func (j *importJob) noteContents(ctx context.Context, source *fileSource, it *importItem, root *graph.Root) {
	tags := it.tags()
	for _, moved := range it.outcome.Tags { // a chart takes along those of the one that it replaces
		if !slices.Contains(tags, moved.Name) {
			tags = append(tags, moved.Name)
		}
	}
	served := it.Digest
	if it.outcome.Archive == "" { // the same archive may be stored under another manifest
		served = cmp.Or(it.outcome.Digest, served)
	}
	for _, tag := range tags {
		c := Content{Name: nameOf(it.Repo, tag, it.Digest), Kind: it.kind(root.To), Change: Withheld}
		if it.isFile() {
			c.Name = it.fileURL()
		}
		c.Digest = j.store.Manifests.Shown(ctx, it.Repo, tag, served)
		if root.To != nil {
			c.Size = root.To.TotalSize()
			c.Carried = source.carriedOf(root.To)
			c.Signers = root.To.Signers
		}
		if root.Fault() == nil {
			c.Change, c.From = changeOf(it.outcome, tag)
		}
		if c.From != "" {
			c.From = j.store.Manifests.Shown(ctx, it.Repo, tag, c.From)
		}
		j.contents = append(j.contents, c)
	}
}

func (f *fileSource) carriedOf(n *graph.Node) (size int64) {
	for _, blob := range n.AllWanted() {
		if f.record == nil || f.carried[blob.Digest] {
			size += blob.Size
		}
	}
	return size
}

func changeOf(outcome store.Outcome, tag string) (change Change, from digest.Digest) {
	i := slices.IndexFunc(outcome.Tags, func(t store.TagOutcome) bool { return t.Name == tag })
	switch {
	case outcome.Archive != "": // another chart has its version
		return Kept, outcome.Digest
	case i < 0 && outcome.New:
		return Added, ""
	case i < 0:
		return Unchanged, ""
	}
	switch result := outcome.Tags[i]; {
	case result.Kept != nil:
		return Kept, result.Before
	case !result.Set:
		return Unchanged, ""
	case result.Before == "":
		return Added, ""
	default:
		return Moved, result.Before
	}
}

func (j *importJob) sortedContents() []Content {
	contents := append([]Content{}, j.contents...)
	slices.SortFunc(contents, func(a, b Content) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest)) })
	return contents
}
