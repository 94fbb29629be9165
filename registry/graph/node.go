package graph

import (
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// Node is a manifest in a repository.
type Node struct {
	store.Ref
	// Source has its content.
	Source Repository
	// Err says why it cannot be had, or was not copied. MediaType is "" if it was never read.
	Err       error
	MediaType string
	Size      int64
	Subject   digest.Digest
	// Blobs begins with the config, unless the node is an index.
	Blobs []*Blob
	Index bool
	// Archive is set for a chart, and Version where a source has named it by one.
	Archive *Blob
	Version string
	// File is set for a plain file.
	File *store.File

	Record    store.Record
	RecordErr error
	// Signers and Unverified are what a check of its signatures has found, if a rule is for it.
	Signers    []Signer
	Unverified error
	// Tags are those by which the walk came to it.
	Tags []store.Tag
	// Part is set by [Copy] for each of the [Parts] of what it sends.
	Part bool

	Children []*Edge
	Edges    []*Edge // all the others

	firstImage   int  // in Edges, where those to images come last
	layers       need // optional means that they count only if all are stored
	onlyAsStored bool // some of its platforms may be absent, but not all
	load         sync.Once
	config       parallel.Result[imageConfig]
	expanded     []Kind
}

// Blob is a config or a layer. [Graph.Check] sets its true size, or why it is not there.
type Blob struct {
	ocispec.Descriptor
	Err error

	held bool // whether a source has it, though it may be foreign
	read bool // whether the walk has read and verified all its bytes, as many as Size says
}

// WasRead reports whether the walk has had all of the blob from its source, and verified that.
func (b *Blob) WasRead() bool { return b.read }

// Names returns what people call n: a file's URL, each of its tags, or else its version or its digest.
func (n *Node) Names() []string {
	if url := n.FileURL(); url != "" {
		if len(n.Tags) == 0 {
			url += " (replaced)"
		}
		return []string{url}
	}
	var names []string
	for _, tag := range n.Tags {
		names = append(names, n.Repo+":"+tag.Name)
	}
	switch {
	case len(names) > 0:
		return names
	case n.Version != "":
		return []string{n.Repo + ":" + naming.Tag(n.Version)}
	default:
		return []string{n.String()}
	}
}

// FileURL returns that of a plain file, even if its manifest is lost, or else "".
func (n *Node) FileURL() string {
	switch {
	case n.File != nil:
		return n.File.Name.String()
	case n.Record.File != nil:
		return n.Record.File.URL
	}
	return ""
}

// Own reports whether n is the user's own chart, which is in no repository and is never copied.
func (n *Node) Own() bool { return n.Repo == "" }

// HasOwnTag reports whether n has a tag that does more than tie it to its subject.
func (n *Node) HasOwnTag() bool {
	return slices.ContainsFunc(n.Tags, func(tag store.Tag) bool { return !naming.AttachmentTag(tag.Name) })
}

// Attachment reports whether n is a signature or another referrer.
func (n *Node) Attachment() bool { return n.Subject != "" || len(n.Tags) > 0 && !n.HasOwnTag() }

// Identity returns what the config knows the chart n by.
func (n *Node) Identity() config.ChartVersion {
	return config.ChartVersion{Version: n.Version, Manifest: n.Digest, Archive: n.Archive.Digest}
}

// ChartRecord returns what is to be recorded of a chart in another store, or nil. Each
// dependency has the version that the walk found for it.
func (n *Node) ChartRecord() *store.ChartRecord {
	if n.Record.Chart == nil {
		return nil
	}
	record := *n.Record.Chart
	record.Variants = nil
	record.Dependencies = nil
	for _, d := range n.Record.Chart.Dependencies {
		for e := range n.Out() {
			if e.Kind == Dependency && *e.Dependency == d {
				d.Version = e.To.Version
			}
		}
		if !slices.Contains(record.Dependencies, d) {
			record.Dependencies = append(record.Dependencies, d)
		}
	}
	return &record
}
