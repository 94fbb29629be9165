package store

import (
	"iter"
	"math"
	"slices"
)

// span is the bytes from Start up to End.
type span struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

// spans are in order, and none is empty or touches another.
type spans []span

func (s spans) with(added span) spans {
	first := 0
	for first < len(s) && s[first].End < added.Start {
		first++
	}
	last := first
	for ; last < len(s) && s[last].Start <= added.End; last++ {
		added = span{min(added.Start, s[last].Start), max(added.End, s[last].End)}
	}
	return slices.Replace(s, first, last, added)
}

// at reports whether the byte at offset is in a span, and where that changes.
func (s spans) at(offset int64) (within bool, until int64) {
	for _, one := range s {
		if offset < one.Start {
			return false, one.Start
		}
		if offset < one.End {
			return true, one.End
		}
	}
	return false, math.MaxInt64
}

// gaps yields the start and the end of each. The last one has no end.
func (s spans) gaps() iter.Seq2[int64, int64] {
	return func(yield func(int64, int64) bool) {
		for offset := int64(0); offset < math.MaxInt64; {
			within, until := s.at(offset)
			if !within && !yield(offset, until) {
				return
			}
			offset = until
		}
	}
}

// leading returns how many bytes come before the first gap.
func (s spans) leading() int64 {
	if len(s) == 0 || s[0].Start > 0 {
		return 0
	}
	return s[0].End
}

func (s spans) total() (bytes int64) {
	for _, one := range s {
		bytes += one.End - one.Start
	}
	return bytes
}

// valid reports whether spans from outside keep the rules, and end within a size.
func (s spans) valid(size int64) bool {
	previous := int64(-1)
	for _, one := range s {
		if one.Start <= previous || one.End <= one.Start {
			return false
		}
		previous = one.End
	}
	return previous <= size
}
