package audit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/atoll/atoll/config/problem"
)

// head is the writer's view of the log.
type head struct {
	header
	folder   Folder
	entries  []*entry
	segments segments
	latest   time.Time // that was given to a line
	// stale means that the file may differ in more than its pending lines.
	stale bool
}

// readFile returns an empty file for one that is not there.
func readFile(ctx context.Context, folder Folder, name string) (f file, found bool, err error) {
	content, err := folder.Read(ctx, name)
	if problem.KindOf(err) == problem.NotStored {
		return file{}, false, nil
	}
	if err == nil {
		f, err = parse(content)
	}
	if err != nil {
		return f, false, fmt.Errorf("%s: %w", name, err)
	}
	return f, true, nil
}

// damaged reports whether an error of readFile is the file's own, and will not pass.
func damaged(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() == nil && problem.KindOf(err) != problem.Unavailable && !errors.Is(err, fs.ErrPermission)
}

func loadHead(ctx context.Context, folder Folder) (*head, error) {
	stored, _, err := readFile(ctx, folder, headName)
	if damaged(ctx, err) {
		return nil, problem.Of(err).Fix("if it is damaged, move it out of atoll/audit and do without its lines; if a newer one has written it, upgrade Atoll")
	} else if err != nil {
		return nil, err
	}
	h := &head{header: stored.header, folder: folder, latest: stored.Started}
	h.segments, err = listSegments(ctx, folder)
	if err != nil {
		return nil, err
	}
	for _, class := range classes {
		h.latest = later(h.latest, h.segments.end(class))
	}
	for _, line := range stored.lines {
		h.latest = later(h.latest, line.Time)
		if !h.segments.holds(line.Line) {
			h.entries = append(h.entries, entryOf(line))
		}
	}
	if h.Started.IsZero() { // also where the head was lost, with who knows how many lines
		h.Format = format
		h.Started = h.nextTime()
		h.stale = true
	}
	return h, nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (h *head) nextTime() time.Time {
	h.latest = later(h.latest.Add(time.Nanosecond), time.Now().UTC())
	return h.latest
}

func (h *head) pending() []*entry {
	return slices.DeleteFunc(slices.Clone(h.entries), func(e *entry) bool { return e.settled })
}

// judge settles the changes in doubt. Those that never happened leave with the next write.
func (h *head) judge(ctx context.Context, resolve Resolver) error {
	for _, e := range h.entries {
		if err := e.judge(ctx, resolve); err != nil {
			return err
		}
	}
	return nil
}

// write stores the head with more lines, which are its own if that succeeds.
func (h *head) write(ctx context.Context, more []*entry) error {
	content, err := encode(h.header)
	if err != nil {
		return err
	}
	entries := slices.DeleteFunc(slices.Concat(h.entries, more), func(e *entry) bool { return e.state.Load() == void })
	final := make([]bool, len(entries))
	for i, e := range entries {
		var text []byte
		text, final[i], err = e.encode()
		if err != nil {
			return err
		}
		content = append(content, text...)
	}
	if err := h.folder.Write(ctx, headName, content); err != nil {
		h.stale = true
		return err
	}
	for i, e := range entries {
		e.settled = final[i]
	}
	h.entries = entries
	h.stale = false
	return nil
}

// seal moves the oldest lines of a class to a segment, as often as they fill one.
func (h *head) seal(ctx context.Context, class Class) error {
	for {
		content, s, err := h.nextSegment(class)
		if content == nil || err != nil {
			return err
		}
		if err := h.folder.Write(ctx, s.name(), content); err != nil {
			return err
		}
		h.segments[class] = append(h.segments[class], s)
		h.entries = slices.DeleteFunc(h.entries, func(e *entry) bool { return e.settled && h.segments.holds(e.Line) })
	}
}

// nextSegment returns no content unless the settled lines at the start of a class are more than fit in one.
func (h *head) nextSegment(class Class) (content []byte, s segment, err error) {
	content, err = encode(header{Format: format})
	if err != nil {
		return nil, s, err
	}
	s.class = class
	for _, e := range h.entries {
		if e.class() != class {
			continue
		}
		text, _, err := e.encode()
		if !e.settled || err != nil {
			return nil, s, err
		}
		if len(content)+len(text) > segmentSize && !s.last.IsZero() {
			return content, s, nil
		}
		content = append(content, text...)
		s.last = e.Time
	}
	return nil, s, nil
}
