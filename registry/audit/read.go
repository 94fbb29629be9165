package audit

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// pageSize bounds the lines that a reader holds of each class.
const pageSize = 2000

// Query selects lines. The zero value takes all.
type Query struct {
	// After leaves out the lines up to that time.
	After time.Time `json:"after,omitzero"`
	// Text leaves out those whose name, bundle and digests do not contain it.
	Text string `json:"text,omitempty"`
}

func (q Query) takes(line Line) bool { return line.Time.After(q.After) && line.mentions(q.Text) }

// Extent says what the log knows, and what it does not.
type Extent struct {
	// Started is when the log was begun. It is zero until a writer has opened the store.
	Started time.Time `json:"started,omitzero"`
	// CompleteSince is the time after which no line has gone.
	CompleteSince time.Time `json:"completeSince,omitzero"`
	// Dropped holds the time up to which the lines of a class have gone, to keep to the bound.
	Dropped map[Class]time.Time `json:"dropped,omitempty"`
}

func (e *Extent) noteDropped(class Class, last time.Time) {
	if e.Dropped == nil {
		e.Dropped = map[Class]time.Time{}
	}
	e.Dropped[class] = later(e.Dropped[class], last)
	e.CompleteSince = later(e.CompleteSince, last)
}

// Page is the first lines that a query selects, oldest first.
type Page struct {
	Extent
	Lines []Line `json:"lines"`
	// Damaged names the files in which lines could not be read.
	Damaged []string `json:"damaged,omitempty"`
	// More means that a query for what comes after the last line may find more.
	More bool `json:"more,omitempty"`
}

// Read returns the first page of what q selects. It opens no segment that ends before q begins.
func (l *Log) Read(ctx context.Context, q Query) (*Page, error) {
	l.settleAll()
	r := &reader{Log: l, query: q}
	if err := r.read(ctx); err != nil {
		return nil, fmt.Errorf("the audit log cannot be read: %w", err)
	}
	return &r.page, nil
}

// reader needs only the files, so it works on a replica, and holds up no writer.
type reader struct {
	*Log
	query Query
	page  Page
}

// read takes the head before the segments, so that a line that moves meanwhile is in at least one.
func (r *reader) read(ctx context.Context) error {
	latest, err := r.readHead(ctx)
	if err != nil {
		return err
	}
	all, err := listSegments(ctx, r.folder)
	if err != nil {
		return err
	}
	for _, class := range classes {
		if err := r.readSegments(ctx, all[class]); err != nil {
			return err
		}
	}
	for _, line := range latest {
		if r.query.takes(line) && !all.holds(line) && line.Time.After(r.page.Dropped[line.class()]) {
			r.page.Lines = append(r.page.Lines, line)
		}
	}
	slices.SortStableFunc(r.page.Lines, func(a, b Line) int { return a.Time.Compare(b.Time) })
	r.page.More = len(r.page.Lines) > pageSize
	r.page.Lines = r.page.Lines[:min(len(r.page.Lines), pageSize)]
	return nil
}

// readHead returns the head's lines whose changes have happened. It asks the store about the
// pending ones, and then reads again: had such a name changed once more, its line is settled by now.
func (r *reader) readHead(ctx context.Context) ([]Line, error) {
	f, _, err := readFile(ctx, r.folder, headName)
	if err != nil {
		return nil, err
	}
	judged, err := r.judgePending(ctx, f)
	if err == nil && len(judged) > 0 {
		f, _, err = readFile(ctx, r.folder, headName)
	}
	if err != nil {
		return nil, err
	}
	r.noteDamage(headName, f)
	r.page.Started = f.Started
	r.page.CompleteSince = f.Started
	for class, last := range f.Dropped {
		r.page.noteDropped(class, last)
	}
	var lines []Line
	for _, line := range f.lines {
		e := judged[line.Time.UnixNano()]
		if !line.Pending {
			lines = append(lines, line.Line)
		} else if e != nil && e.state.Load() == happened {
			lines = append(lines, e.Line)
		}
	}
	return lines, nil
}

// judgePending returns the pending lines by their times.
func (r *reader) judgePending(ctx context.Context, f file) (map[int64]*entry, error) {
	judged := map[int64]*entry{}
	for _, line := range f.lines {
		if !line.Pending {
			continue
		}
		e := entryOf(line)
		if err := e.judge(ctx, r.resolve); err != nil {
			return nil, err
		}
		judged[e.Time.UnixNano()] = e
	}
	return judged, nil
}

// readSegments adds the lines of one class, until they alone are more than a page.
func (r *reader) readSegments(ctx context.Context, all []segment) error {
	enough := len(r.page.Lines) + pageSize
	for _, s := range all {
		if !s.last.After(later(r.query.After, r.page.Dropped[s.class])) {
			continue
		}
		f, found, err := readFile(ctx, r.folder, s.name())
		if damaged(ctx, err) {
			r.page.Damaged = append(r.page.Damaged, s.name())
			continue
		} else if err != nil {
			return err
		}
		if !found { // the writer has dropped it just now
			r.page.noteDropped(s.class, s.last)
			continue
		}
		if len(f.lines) == 0 || !f.lines[len(f.lines)-1].Time.Equal(s.last) { // it was cut short
			f.Unreadable++
		}
		r.noteDamage(s.name(), f)
		for _, line := range f.lines {
			if r.query.takes(line.Line) {
				r.page.Lines = append(r.page.Lines, line.Line)
			}
		}
		if len(r.page.Lines) > enough {
			break
		}
	}
	return context.Cause(ctx)
}

func (r *reader) noteDamage(name string, f file) {
	if f.Unreadable > 0 {
		r.page.Damaged = append(r.page.Damaged, name)
	}
}
