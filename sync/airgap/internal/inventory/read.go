package inventory

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/bom"
	"github.com/atoll/atoll/config/naming"
)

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
	inv := New()
	number := 2
	var err error
	for ; lines.Scan(); number++ {
		err = inv.add(strings.Fields(lines.Text()))
		if err != nil {
			break
		}
	}
	if limited.N == 0 {
		return nil, fmt.Errorf("it is past the limit of %d MiB; remove some of its blob lines", maxSize>>20)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		err = errors.New("it is too long")
	}
	err = cmp.Or(err, lines.Err())
	if err != nil {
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

func (inv *Inventory) addFile(url string, d digest.Digest, state string) error {
	name, err := naming.ParseFile(url)
	if err != nil {
		return err
	}
	inv.Held[Held{Repo: name.Stored(), Tag: name.Tag(), Digest: d, State: state, File: name.String()}] = true
	return d.Validate()
}
