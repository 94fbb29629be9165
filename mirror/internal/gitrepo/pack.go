package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/atoll/atoll/config/problem"
)

// deltaBases is the memory in which one pack keeps the objects that others are made from.
const deltaBases = 8 * cache.MiByte

// pack is a pack file with its index. It is safe for concurrent use.
type pack struct {
	content *io.SectionReader
	index   *idxfile.MemoryIndex

	mu      sync.Mutex
	objects *packfile.Packfile
}

func newPack(content *io.SectionReader, index *idxfile.MemoryIndex) *pack {
	objects := packfile.NewPackfileWithCache(index, nil, readOnly{fromStart(content)}, cache.NewObjectLRU(deltaBases), 0)
	return &pack{content: content, index: index, objects: objects}
}

func fromStart(r *io.SectionReader) *io.SectionReader {
	return io.NewSectionReader(r, 0, r.Size())
}

// indexPack checks a pack that has just arrived, and finds the hash of each object in it.
func indexPack(ctx context.Context, content *io.SectionReader) (*pack, error) {
	index, err := newIndex(ctx, content)
	if _, tooLarge := errors.AsType[limitError](err); tooLarge || ctx.Err() != nil {
		return nil, errors.Join(err, context.Cause(ctx))
	} else if err != nil {
		return nil, problem.New(problem.Temporary, "the pack that arrived is damaged (%v)", err)
	}
	return newPack(content, index), nil
}

func newIndex(ctx context.Context, content *io.SectionReader) (*idxfile.MemoryIndex, error) {
	if err := checkLimits(ctx, fromStart(content)); err != nil {
		return nil, err
	}
	var index idxfile.Writer
	parser, err := packfile.NewParser(packfile.NewScanner(fromStart(content)), &index)
	if err != nil {
		return nil, err
	}
	if _, err := parser.Parse(); err != nil {
		return nil, err
	}
	return index.Index()
}

// find returns the commit or annotated tag whose hash begins with prefix.
func (p *pack) find(prefix string) (hash plumbing.Hash, found bool, err error) {
	entries, err := p.index.Entries()
	if err != nil {
		return hash, false, err
	}
	for {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return hash, found, nil
		}
		if err != nil {
			return hash, false, err
		}
		if !strings.HasPrefix(entry.Hash.String(), prefix) || !p.isRevision(entry.Hash) {
			continue
		}
		if found {
			return hash, false, problem.New("", "more than one commit has a hash that begins so").Fix("write the full hash")
		}
		hash = entry.Hash
		found = true
	}
}

func (p *pack) isRevision(hash plumbing.Hash) bool {
	o, err := p.object(hash)
	return err == nil && (o.Type() == plumbing.CommitObject || o.Type() == plumbing.TagObject)
}

// object returns one that is all in memory.
func (p *pack) object(hash plumbing.Hash) (plumbing.EncodedObject, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	o, err := p.objects.Get(hash)
	if err != nil {
		return nil, fmt.Errorf("object %s: %w", hash, err)
	}
	return o, nil
}

func (p *pack) size(hash plumbing.Hash) (int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	offset, err := p.index.FindOffset(hash)
	if err != nil {
		return 0, fmt.Errorf("object %s: %w", hash, err)
	}
	return p.objects.GetSizeByOffset(offset)
}

func (p *pack) read(hash plumbing.Hash) ([]byte, error) {
	o, err := p.object(hash)
	if err != nil {
		return nil, err
	}
	r, err := o.Reader()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	content := make([]byte, o.Size())
	_, err = io.ReadFull(r, content)
	return content, err
}

// readOnly is a part of a file, in the form in which go-git takes a pack.
type readOnly struct{ *io.SectionReader }

func (readOnly) Name() string              { return "pack" }
func (readOnly) Write([]byte) (int, error) { return 0, errors.ErrUnsupported }
func (readOnly) Truncate(int64) error      { return errors.ErrUnsupported }
func (readOnly) Lock() error               { return nil }
func (readOnly) Unlock() error             { return nil }
func (readOnly) Close() error              { return nil }
