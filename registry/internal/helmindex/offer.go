package helmindex

import (
	"bytes"
	"compress/flate"
	"io"
	"iter"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/atoll/atoll/config/naming"
)

// Offered is the charts that an upstream has.
type Offered interface {
	// Revision is the same for as long as the charts are.
	Revision() string

	Names() []string

	// Versions yields only what passes [chart.Metadata.Validate].
	Versions(name string) iter.Seq[*chart.Metadata]
}

// offer is an upstream's entries, encoded. Encoding is nearly all the cost of a large
// index, so it is kept apart from the stored charts, which change with each fetch.
type offer struct {
	revision string
	charts   map[string]offeredChart
}

type offeredChart struct {
	entries  []offeredEntry
	deflated []byte // the text of each entry in turn
}

type offeredEntry struct {
	version string
	size    int
}

func newOffer(offered Offered) (offer, error) {
	o := offer{revision: offered.Revision(), charts: map[string]offeredChart{}}
	var buffer bytes.Buffer
	deflater, _ := flate.NewWriter(&buffer, flate.BestSpeed) // fails only for an unknown level
	for _, name := range offered.Names() {
		base := naming.Segment(name)
		if !naming.Valid(base) || strings.Contains(name, "/") {
			continue // no chart of this name can be fetched
		}
		listed := naming.Listed(name, base)
		buffer.Reset()
		deflater.Reset(&buffer)
		var entries []offeredEntry
		for metadata := range offered.Versions(name) {
			// With no digest: that of the rewritten archive is not known before it is fetched.
			text, err := Entry{Metadata: metadata, URLs: []string{fileName(listed, metadata.Version)}}.encode()
			if err != nil {
				return offer{}, err
			}
			size, _ := deflater.Write(text)
			entries = append(entries, offeredEntry{metadata.Version, size})
		}
		_ = deflater.Close() // it writes to memory
		o.charts[listed] = offeredChart{entries, bytes.Clone(buffer.Bytes())}
	}
	return o, nil
}

func (o offer) isOf(offered Offered) bool {
	return o.charts != nil && o.revision == offered.Revision()
}

func (o offer) memory() (size int) {
	const perEntry = 40
	for _, c := range o.charts {
		size += cap(c.deflated) + perEntry*len(c.entries)
	}
	return size
}

// write writes the entries of all versions but those that are listed already.
func (c offeredChart) write(w io.Writer, listed map[string]bool) error {
	if len(c.entries) == 0 {
		return nil
	}
	texts := flate.NewReader(bytes.NewReader(c.deflated))
	var text bytes.Buffer
	for _, e := range c.entries {
		text.Reset()
		if _, err := io.CopyN(&text, texts, int64(e.size)); err != nil {
			return err
		}
		if listed[e.version] {
			continue
		}
		if _, err := text.WriteTo(w); err != nil {
			return err
		}
	}
	return nil
}
