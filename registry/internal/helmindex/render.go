package helmindex

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/store"
)

// Source is all that an index is made from. The same source gives the same bytes.
type Source struct {
	Charts []*store.Chart

	// Offered is what an upstream has beyond that, or nil.
	Offered Offered

	// Readers tells apart the sources of one path, where not all its readers may see the same.
	Readers string
}

// Served returns the form of a stored chart that the index lists, or nil to leave it out.
type Served func(*store.Chart) (*store.Chart, error)

// entryKey decides an entry's text, since a manifest decides its chart's archive and all its other metadata.
type entryKey struct {
	manifest digest.Digest
	repo     string
	version  string
	created  time.Time
}

// encodings holds the text of entries. Encoding is nearly all the work of a rendering.
type encodings map[entryKey][]byte

func (all encodings) memory() (size int) {
	const overhead = 128
	for _, text := range all {
		size += overhead + cap(text)
	}
	return size
}

type renderer struct {
	root   bool
	offer  offer
	served Served

	likelySize int64

	// What earlier has is not encoded again. encoded gets each entry of this index.
	earlier, encoded encodings
}

// Empty returns the index of no charts.
var Empty = sync.OnceValue(func() *Index {
	index, _ := renderer{}.render(nil) // only a chart can fail
	return index
})

func (r renderer) render(charts []*store.Chart) (*Index, error) {
	stored := map[string][]*store.Chart{}
	generated := time.Unix(0, 0).UTC()
	for _, c := range charts {
		name := NameOf(c)
		stored[name] = append(stored[name], c)
		if c.Record.Stored.After(generated) {
			generated = c.Record.Stored
		}
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(stored)), maps.Keys(r.offer.charts))
	slices.Sort(names)

	return newIndex(r.likelySize, func(w io.Writer) error {
		fmt.Fprintf(w, "apiVersion: v1\ngenerated: %q\nentries:", generated.Format(time.RFC3339Nano))
		empty := true
		for _, name := range slices.Compact(names) {
			section := &section{w: w, name: name}
			if err := r.writeChart(section, stored[name]); err != nil {
				return err
			}
			empty = empty && !section.begun
		}
		if empty {
			fmt.Fprint(w, " {}")
		}
		_, err := fmt.Fprintln(w)
		return err
	})
}

func (r renderer) writeChart(s *section, stored []*store.Chart) error {
	listed := map[string]bool{}
	for _, c := range stored {
		form, err := r.served(c)
		if err != nil {
			return err
		} else if form == nil {
			continue
		}
		text, err := r.encode(c, form)
		if err != nil {
			return err
		}
		if _, err := s.Write(text); err != nil {
			return err
		}
		listed[c.Metadata.Version] = true
	}
	return r.offer.charts[s.name].write(s, listed)
}

// encode returns the entry of the stored chart c, which is served as form.
func (r renderer) encode(c, form *store.Chart) (text []byte, err error) {
	key := entryKey{form.Manifest, c.Repo, c.Metadata.Version, created(c)}
	text = r.earlier[key]
	if text == nil {
		text, err = EntryOf(c, form, r.root).encode()
	}
	r.encoded[key] = text
	return text, err
}

// section is one chart's part of the index. It is left out unless it gets an entry.
type section struct {
	w     io.Writer
	name  string
	begun bool
}

func (s *section) Write(text []byte) (int, error) {
	if !s.begun && len(text) > 0 {
		fmt.Fprintf(s.w, "\n  %s:", encodeName(s.name))
		s.begun = true
	}
	return s.w.Write(text)
}
