package upstream

import (
	"io"
	"iter"
)

const (
	// RangedSize is the size from which content is fetched in ranges.
	RangedSize = 32 << 20

	// maxRanges is how many connections one download has at most.
	maxRanges = 8
)

// File is where content goes that may arrive out of order. It must be safe for concurrent use.
type File interface {
	// WriteAt may be given bytes that it has already.
	io.WriterAt
	// Missing yields the start and the end of each part that it lacks, in order. The last may end past the content.
	Missing() iter.Seq2[int64, int64]
}

// Fill writes the content to a file: in ranges over several connections if it is large and the
// upstream allows that, and else as one stream. body must yield the response's Body from its first byte.
// Closing the Body ends Fill, which makes no write once it has returned.
func (r *Response) Fill(to File, body io.Reader) error {
	if d, ok := r.Body.(*download); ok && d.splits() {
		return d.fillInRanges(to, body)
	}
	_, err := io.Copy(io.NewOffsetWriter(to, 0), body)
	return err
}

// InRanges reports whether Fill has asked for ranges.
func (r *Response) InRanges() bool {
	d, ok := r.Body.(*download)
	return ok && d.split
}

// rangeSize divides content so that all connections end at the same time. The largest range hides a round
// trip. Those under way are neighbours, so it also bounds what is left to hash when they end.
func (p *Pool) rangeSize(size int64) int64 {
	smallest := p.options.RangedSize / maxRanges
	largest := p.options.RangedSize / 2
	rounds := (size-1)/(maxRanges*largest) + 1
	return max((size-1)/(maxRanges*rounds)+1, smallest)
}

// missingRanges returns what a file lacks of content of a size.
func missingRanges(f File, size int64) (missing []byteRange) {
	for start, end := range f.Missing() {
		if start < size {
			missing = append(missing, byteRange{start, min(end, size)})
		}
	}
	return missing
}

// firstRange returns what to ask for first. A file that lacks nothing still needs the upstream to
// say that it has the content, and that the caller may read it.
func (p *Pool) firstRange(f File, size int64) byteRange {
	missing := missingRanges(f, size)
	if len(missing) == 0 {
		return byteRange{size - 1, size}
	}
	first := missing[0]
	return byteRange{first.start, first.start + min(first.size(), p.rangeSize(size))}
}
