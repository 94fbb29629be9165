package sync

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/sync/report"
	"github.com/atoll/atoll/sync/source"
)

// parallelFiles bounds those of one host that are worked on at once.
const parallelFiles = 8

// passFiles is what a pass knows of its plain files.
type passFiles struct {
	fetched parallel.Once[fileKey, *mirror.File]

	mu sync.Mutex
	// waiting holds the new YAML files, which are served only once all that they name is stored.
	waiting []fetchedFile
	// failures holds a failure of something that a file names, by the file's URL.
	failures map[string]error
}

type fileKey struct {
	name    naming.File
	pin     digest.Digest
	namedBy string
	read    bool
}

type fetchedFile struct {
	*mirror.File
	by string
	// unchecked means that it is the stored copy, and that its upstream has failed.
	unchecked bool
}

func (p *pass) fetchFile(ctx context.Context, wanted source.File) (*mirror.File, error) {
	pin, err := p.Lock.FileDigest(wanted.File)
	if err != nil {
		return nil, err
	}
	return p.files.fetched.Do(fileKey{wanted.Name, pin, wanted.NamedBy, wanted.Read}, func() (*mirror.File, error) {
		subject := report.FileSubject(wanted.Name.String())
		progress := func(done, total int64) { p.Fetching(subject, done, total) }
		file, err := p.session.FetchFile(ctx, mirror.FileRequest{
			Name:     wanted.Name,
			Pin:      pin,
			NamedBy:  wanted.NamedBy,
			Read:     wanted.Read,
			Progress: progress,
		})
		if file == nil {
			p.EndProgress(subject)
		} else if err == nil && (pin == "" || file.Fetched > 0) {
			p.networkIsUp.Store(true)
		}
		return file, err
	})
}

func (p *pass) syncFiles(ctx context.Context, files []source.File) {
	hostOf := func(file source.File) string { return file.Name.Host() }
	parallel.EachBy(parallelFiles, files, hostOf, func(file source.File) { p.syncFile(ctx, file) })
}

func (p *pass) syncFile(ctx context.Context, wanted source.File) {
	subject := report.FileSubject(wanted.Name.String())
	by := wanted.Position.String()
	file, err := p.fetchFile(ctx, wanted)
	absent := problem.KindOf(err) == problem.Absent
	switch {
	case file == nil && absent:
		p.Fail(subject, problem.Of(err).Fix("correct the URL, or remove it"), by)
		return
	case file == nil:
		p.Fail(subject, err, by)
		return
	case absent:
		p.Warn(subject, mirror.DroppedWarning(err), by)
	case err != nil:
		p.Fail(subject, fmt.Errorf("the stored copy could not be checked: %w", err), by)
	}
	fetched := fetchedFile{File: file, by: by, unchecked: err != nil && !absent}
	isYAML, err := p.session.IsYAML(ctx, file)
	if !file.New || !isYAML && err == nil {
		p.serveFile(ctx, fetched)
		return
	}
	p.files.mu.Lock()
	defer p.files.mu.Unlock()
	p.files.waiting = append(p.files.waiting, fetched)
}

func (p *pass) serveFile(ctx context.Context, file fetchedFile) {
	if err := p.session.CommitFile(ctx, file.File); err != nil {
		p.failFile(file, err)
		return
	}
	if !file.unchecked {
		p.noteOutcome(file.Name.Stored(), file.Name.Tag(), nil)
	}
	result := report.FileOf(file.File.File)
	result.New = file.New
	result.Fetched = file.Fetched
	p.File(result, file.by)
}

// noteFailure notes that a chart or an image which a file names has failed. The file may be a plain file or a
// source's.
func (f *passFiles) noteFailure(file string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failures == nil {
		f.failures = map[string]error{}
	}
	f.failures[file] = cmp.Or(f.failures[file], err)
}

// serveWaitingFiles serves each new YAML file whose charts and images are all stored, and withholds the others. Call
// it once everything else has been synced and reported.
func (p *pass) serveWaitingFiles(ctx context.Context) {
	for e, err := range p.failed {
		if err != nil {
			p.files.noteFailure(e.Position.File, fmt.Errorf("chart %s: %w", e.Name, err))
		}
	}
	for _, note := range p.Found().Unresolved {
		p.files.noteFailure(note.From.File, note.Err)
	}
	for _, file := range p.files.waiting {
		cause := cmp.Or(context.Cause(ctx), p.files.failures[file.Name.String()])
		if cause == nil {
			p.serveFile(ctx, file)
			continue
		}
		err := problem.New("", "%w: %w", graph.ErrWithheld, cause)
		p.failFile(file, err)
		p.noteOutcome(file.Name.Stored(), file.Name.Tag(), err)
	}
	p.files.waiting = nil
}

func (p *pass) failFile(file fetchedFile, err error) {
	subject := report.FileSubject(file.Name.String())
	p.EndProgress(subject)
	p.Fail(subject, err, file.by)
}
