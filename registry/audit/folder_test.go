package audit

import (
	"context"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
)

// world is a log's folder and the tags that it tells of, in memory.
type world struct {
	mu    sync.Mutex
	files map[string][]byte
	tags  map[string]digest.Digest
	room  int // the disk's size, if it has one
	reads int

	// written, if set, is called after each change of a file.
	written func(name string)
}

func newWorld() *world {
	return &world{files: map[string][]byte{}, tags: map[string]digest.Digest{}}
}

// killed returns what a kill would leave now.
func (w *world) killed() *world {
	w.mu.Lock()
	defer w.mu.Unlock()
	return &world{files: maps.Clone(w.files), tags: maps.Clone(w.tags)}
}

func (w *world) size() (bytes int) {
	for _, content := range w.files {
		bytes += len(content)
	}
	return bytes
}

func (w *world) Read(_ context.Context, name string) ([]byte, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reads++
	content, ok := w.files[name]
	if !ok {
		return nil, problem.New(problem.NotStored, "no such file")
	}
	return content, nil
}

func (w *world) Write(_ context.Context, name string, content []byte) error {
	defer w.tell(name)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.room > 0 && w.size()+len(content) > w.room {
		return problem.New(problem.Full, "the disk is full")
	}
	w.files[name] = content
	return nil
}

func (w *world) Remove(_ context.Context, name string) error {
	defer w.tell(name)
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.files, name)
	return nil
}

func (w *world) tell(name string) {
	if w.written != nil {
		w.written(name)
	}
}

func (w *world) List(context.Context) ([]string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.files)), nil
}

func (w *world) resolve(_ context.Context, line Line) (digest.Digest, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.tags[line.Tag], nil
}

// reader returns the log as a replica has it.
func (w *world) reader() *Log { return New(w, w.resolve) }

func (w *world) open(t *testing.T) *Log {
	l := w.reader()
	l.KeepReserve()
	l.SetMaxSize(1)
	l.Start(t.Context())
	t.Cleanup(l.Close)
	return l
}

func (w *world) record(t *testing.T, l *Log, line Line) error {
	return l.Record(t.Context(), line, func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.tags[line.Tag] = line.New
		return nil
	})
}

// readAll follows the pages of a query.
func readAll(t *testing.T, l *Log, q Query) *Page {
	t.Helper()
	var lines []Line
	for {
		page, err := l.Read(t.Context(), q)
		must(t, err)
		if len(page.Lines) > pageSize {
			t.Errorf("a page has %d lines", len(page.Lines))
		}
		lines = append(lines, page.Lines...)
		if !page.More {
			page.Lines = lines
			return page
		}
		q.After = lines[len(lines)-1].Time
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
