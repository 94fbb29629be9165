package upstream

import (
	"cmp"
	"errors"
	"io"
	"slices"
)

// rangesAfterRefusal is how many must arrive after an upstream has turned one down, before it gets more at once.
const rangesAfterRefusal = 16

// settle returns an error if no more ranges are to be asked for.
func (r *ranges) settle(a attempt) error {
	d := r.download
	r.running--
	r.ownSlotBusy = r.ownSlotBusy && !a.ownSlot
	if a.ofWhole {
		r.wholeAt += a.copied
	} else if a.copied > 0 {
		r.proven = true
	}
	if rest := (byteRange{a.start + a.copied, a.end}); rest.size() > 0 {
		r.queue = append(r.queue, rest)
		slices.SortFunc(r.queue, func(a, b byteRange) int { return cmp.Compare(a.start, b.start) })
	}
	r.stallClock.add(int(a.copied), a.took)
	progressed := a.copied > 0 && r.stallClock.left() > 0 // a trickle earns no new attempts
	if progressed {
		r.retrier.reset()
	} else if a.err == nil && a.copied > 0 && a.copied < a.size() {
		a.err = notTheRange() // each short answer is whole, so no body sees that together they trickle
	}

	if a.err == nil {
		r.widen()
		return nil
	}
	f, ofUpstream := errors.AsType[failure](a.err)
	switch {
	case a.ofWhole: // it has made its own attempts
		return a.err
	case d.ctx.Err() != nil:
		return about(d.subject, d.ctx.Err())
	case !ofUpstream:
		return a.err
	case progressed && r.running > 0:
		return nil
	}
	r.limit = max(r.running, 1)
	if !r.proven || f.status != 0 || errors.Is(f, errNoRanges) {
		r.held = rangesAfterRefusal
	}
	if r.running > 0 {
		return nil
	}
	err := r.retrier.pause(d.ctx, asStepFailure(f))
	r.refused = err != nil && (!r.proven || errors.Is(f, errNoRanges))
	return about(d.subject, err)
}

func (r *ranges) widen() {
	if r.held > 0 {
		r.held--
		return
	}
	r.limit = min(r.limit+1, maxRanges)
}

// fallBack reads one stream. The file checks it against the ranges that it has.
func (r *ranges) fallBack() error {
	d := r.download
	d.mixesRanges = false
	if !r.wholeOpen {
		d.ranged = false
		if err := d.retrier.do(d.ctx, d.resume); err != nil {
			return about(d.subject, err)
		}
	}
	_, err := io.Copy(io.NewOffsetWriter(r.to, r.wholeAt), r.whole)
	return err
}
