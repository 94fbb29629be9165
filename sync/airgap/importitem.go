package airgap

import (
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
)

// importItem is a manifest that a file names, with all below it.
type importItem struct {
	bundle.Manifest
	// assumed means that a delta has left out its bytes, since the receiver had it.
	assumed bool

	version string      // of a chart
	file    *store.File // set for a plain file whose manifest is there
	invalid error       // why a chart or a file is refused
	outcome store.Outcome
}

// tags returns its tags, or "" alone if it has none.
func (it *importItem) tags() []string {
	if len(it.Tags) == 0 {
		return []string{""}
	}
	return it.TagNames()
}

func (it *importItem) names() (names []string) {
	if it.isFile() {
		return []string{it.fileURL()}
	}
	for _, tag := range it.tags() {
		names = append(names, nameOf(it.Repo, tag, it.Digest))
	}
	return names
}

// addHelmTag adds the tag that Helm asks for, where hauler has spelled a version's "+" as "-".
func (it *importItem) addHelmTag() {
	helmTag := naming.Tag(it.version)
	haulerTag := strings.ReplaceAll(it.version, "+", "-")
	if slices.Contains(it.tags(), haulerTag) && !slices.Contains(it.tags(), helmTag) {
		it.Tags = append(it.Tags, bundle.Tag{Name: helmTag})
	}
}

// kind returns what the item is. n is nil for an item that was refused before the walk.
func (it *importItem) kind(n *graph.Node) ContentKind {
	switch {
	case it.isFile():
		return FileContent
	case it.Chart != nil || it.version != "" || it.invalid != nil:
		return ChartContent
	case n == nil || n.MediaType == "":
		return ""
	case n.Attachment() || naming.AttachmentTag(it.tags()[0]):
		return AttachmentContent
	default:
		return ImageContent
	}
}

// isFile reports whether the item would be served as a plain file.
func (it *importItem) isFile() bool { return slices.ContainsFunc(it.tags(), naming.FileTag) }

// fileURL returns the URL of a plain file. If its manifest is lacking, it returns the repository, which is close to
// that.
func (it *importItem) fileURL() string {
	if it.file == nil {
		return it.Repo
	}
	return it.file.Name.String()
}
