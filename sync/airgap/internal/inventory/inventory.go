// Package inventory writes and reads the file in which a cut-off Atoll says what it holds
// and what it lacks. A person clears that file for leaving the site, so it is plain lines
// with no times or addresses, and any line but the first may be struck out.
package inventory

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/bom"
	"github.com/atoll/atoll/config/naming"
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

// Read reads a file that may have been edited, or made by anyone.
func Read(r io.Reader) (*Inventory, error) {
	limited := &io.LimitedReader{R: r, N: maxSize + 1}
	lines := bufio.NewScanner(bom.Strip(limited))
	lines.Buffer(nil, maxLine)
	lines.Scan()
	switch first := strings.Fields(lines.Text()); {
	case len(first) != 2 || first[0] != magic:
		return nil, errors.New(`it is not an inventory, whose line 1 is "` + magic + " " + format + `" alone; make one with atoll inventory on the receiving side`)
	case first[1] != format && first[1] != formatWithFiles:
		return nil, fmt.Errorf("it has format %.10q, and this Atoll reads up to %s; upgrade Atoll", first[1], formatWithFiles)
	}
	inv, number := New(), 2
	var err error
	for ; lines.Scan(); number++ {
		if err = inv.add(strings.Fields(lines.Text())); err != nil {
			break
		}
	}
	if limited.N == 0 {
		return nil, fmt.Errorf("it is past the limit of %d MiB; remove some of its blob lines", maxSize>>20)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		err = errors.New("it is too long")
	}
	if err = cmp.Or(err, lines.Err()); err != nil {
		return nil, fmt.Errorf("line %d: %w; mend or remove that line", number, err)
	}
	return inv, nil
}

func (inv *Inventory) add(fields []string) error {
	switch {
	case len(fields) == 0 || strings.HasPrefix(fields[0], "#"):
		return nil
	case fields[0] == "wanted" && len(fields) == 3:
		return inv.addMiss(Miss{Kind: Kind(fields[1]), Name: fields[2]})
	case (fields[0] == "chart" || fields[0] == "image") && len(fields) == 4:
		held := Held{Chart: fields[0] == "chart", Digest: digest.Digest(fields[2]), State: fields[3]}
		held.Repo, held.Tag, _ = strings.Cut(fields[1], ":")
		if !naming.Valid(held.Repo) || held.Tag != "" && !naming.ValidTag(held.Tag) {
			return fmt.Errorf("%.300q is not a name", fields[1])
		}
		inv.Held[held] = true
		return held.Digest.Validate()
	case fields[0] == "file" && len(fields) == 4:
		return inv.addFile(fields[1], digest.Digest(fields[2]), fields[3])
	case fields[0] == "blob" && len(fields) == 2:
		inv.Blobs[digest.Digest(fields[1])] = true
		return digest.Digest(fields[1]).Validate()
	default:
		return errors.New("it is no wanted, chart, image, file or blob line")
	}
}

func (inv *Inventory) addMiss(w Miss) error {
	switch {
	case !w.Valid():
		return fmt.Errorf("%.300q is not a miss like \"manifest docker.io/library/nginx:1.27\"", w)
	case slices.Contains(inv.Wanted, w):
		return nil
	case len(inv.Wanted) == MaxMisses:
		return fmt.Errorf("it is past the limit of %d misses", MaxMisses)
	}
	inv.Wanted = append(inv.Wanted, w)
	return nil
}
