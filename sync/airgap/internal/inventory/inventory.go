package inventory

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
)

const (
	magic  = "atoll-inventory"
	format = "1"
	// formatWithFiles is written only where a line is of a plain file, so that release 0.1.0 reads all others.
	formatWithFiles = "2"

	// maxSize bounds the file, which is room for about 1,600,000 blobs.
	maxSize = 128 << 20

	maxLine = 4 << 10
)

const preamble = `# What one Atoll lacks and holds, for atoll export --for. Any line below may be removed.
#   wanted KIND NAME               a client asked for it and did not get it
#   chart|image NAME DIGEST STATE  it is stored; STATE is a checksum of its parts and needs
#   file URL DIGEST STATE          the same, for a plain file
#   blob DIGEST                    these bytes are stored
`

// Inventory is the content of the file.
type Inventory struct {
	Wanted []Miss
	Held   map[Held]bool
	Blobs  map[digest.Digest]bool
}

// Held is a stored chart, image or plain file, under one name.
type Held struct {
	Chart     bool
	Repo, Tag string
	Digest    digest.Digest
	State     string
	// File is the URL of a plain file, from which Repo and Tag follow.
	File string
}

// New returns an empty inventory.
func New() *Inventory { return &Inventory{Held: map[Held]bool{}, Blobs: map[digest.Digest]bool{}} }

func (h Held) String() string {
	if h.File != "" {
		return strings.Join([]string{"file", h.File, h.Digest.String(), h.State}, " ")
	}
	kind := "image"
	if h.Chart {
		kind = "chart"
	}
	return strings.Join([]string{kind, strings.TrimSuffix(h.Repo+":"+h.Tag, ":"), h.Digest.String(), h.State}, " ")
}

// Encode returns the file, whose lines are sorted within each kind.
func (inv *Inventory) Encode() []byte {
	version := format
	if inv.hasFiles() {
		version = formatWithFiles
	}
	file := []byte(magic + " " + version + "\n" + preamble)
	file = appendSection(file, "wanted ", inv.Wanted)
	file = appendSection(file, "", slices.Collect(maps.Keys(inv.Held)))
	return appendSection(file, "blob ", slices.Collect(maps.Keys(inv.Blobs)))
}

func appendSection[T fmt.Stringer](file []byte, prefix string, items []T) []byte {
	if len(items) == 0 {
		return file
	}
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = prefix + item.String()
	}
	slices.Sort(lines)
	return fmt.Appendf(file, "\n%s\n", strings.Join(lines, "\n"))
}

func (inv *Inventory) hasFiles() bool {
	for held := range inv.Held {
		if held.File != "" {
			return true
		}
	}
	return slices.ContainsFunc(inv.Wanted, func(w Miss) bool { return w.Kind == File })
}
