package store

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"os"
	"path"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
)

// Partial is a local file for a download whose bytes arrive in any order. In a data folder that file
// becomes the blob. What a failure or a kill leaves of it can be kept for the next download.
//
// Call Begin, then Put or Add, and in any case Close.
type Partial struct {
	// Room, if set, is used up by the bytes that arrive.
	Room *Claim
	// Progress, if set, is told how many bytes have been added, and how many come before the first gap.
	// It gets one call at a time.
	Progress func(added, inOrder int64)

	store   *Store
	reserve config.Reserve
	name    string // "" if nothing can be kept
	path    string // in the data folder
	file    *os.File
	notes   *os.File // nil unless the file is kept
	size    int64    // negative while unknown
	// discarded means that its bytes are of no further use.
	discarded bool

	writing           sync.Mutex
	unnoted, unsynced int64
	syncDue           chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	arrived spans // changes only under both locks
	ended   bool
	err     error
}

// Partial returns the file for a download of d, with what an earlier one in the same scope has left.
// Nothing is kept if d is "", or if another download has that file. Nor is any kept within the reserve.
func (s *Store) Partial(scope string, d digest.Digest, reserve config.Reserve) *Partial {
	p := &Partial{store: s, reserve: reserve, size: -1, syncDue: make(chan struct{}, 1)}
	p.changed.L = &p.mu
	if d == "" || d.Validate() != nil {
		return p
	}
	if name := partialName(scope, d); s.Disk.partials.take(name) {
		p.name = name
		p.resume()
	}
	return p
}

// Kept returns how many bytes it has, and the size of the whole, which is negative if unknown.
func (p *Partial) Kept() (kept, size int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.arrived.total(), p.size
}

// Missing yields the start and the end of each part that has not arrived. The last one has no end.
func (p *Partial) Missing() iter.Seq2[int64, int64] {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.arrived).gaps()
}

// Begin makes the file for content of a size, which is negative if unknown, and returns its
// local path. Bytes that were kept of another size are dropped. keep says that these are worth keeping.
func (p *Partial) Begin(size int64, keep bool) (file string, err error) {
	if p.file != nil && size != p.size {
		p.drop()
	}
	if p.file == nil {
		p.size = size
		err = p.create(keep && size > 0 && p.name != "")
	}
	if err != nil {
		p.discarded = true
		return "", p.store.files.translate(err)
	}
	if keep && p.Room == nil {
		p.store.Disk.dropPartials(p.reserve, size-p.arrived.total())
	}
	return p.file.Name(), nil
}

func (p *Partial) create(keep bool) (err error) {
	p.path = path.Join(tempPath, rand.Text())
	if keep {
		p.path = path.Join(partialPath, p.name)
		if err := p.createNotes(); err != nil {
			return err
		}
	}
	p.file, err = os.OpenFile(p.store.Disk.local(p.path), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	return err
}

// WriteAt is safe for concurrent use. It never replaces a byte, which may have been hashed
// already: one that differs from the first is an [ErrMismatch].
func (p *Partial) WriteAt(content []byte, offset int64) (written int, err error) {
	p.writing.Lock()
	defer p.writing.Unlock()
	if p.size >= 0 && int64(len(content)) > p.size-offset {
		return 0, fmt.Errorf("%w: it has more than %d bytes", ErrMismatch, p.size)
	}
	for written < len(content) {
		at := offset + int64(written)
		arrived, until := p.arrived.at(at)
		part := content[written:]
		part = part[:min(int64(len(part)), until-at)]
		if arrived {
			err = p.compare(part, at)
		} else {
			err = p.add(part, at)
		}
		if err != nil {
			return written, p.store.files.translate(err)
		}
		written += len(part)
	}
	return written, nil
}

func (p *Partial) compare(part []byte, offset int64) error {
	earlier := make([]byte, len(part))
	if _, err := p.file.ReadAt(earlier, offset); err != nil {
		return err
	}
	if !bytes.Equal(part, earlier) {
		return fmt.Errorf("%w: a part of it has come twice, with other bytes", ErrMismatch)
	}
	return nil
}

func (p *Partial) add(part []byte, offset int64) error {
	size := int64(len(part))
	if p.Room != nil {
		if err := p.Room.Use(size); err != nil {
			return err
		}
	}
	if _, err := p.file.WriteAt(part, offset); err != nil {
		return err
	}
	p.mu.Lock()
	p.arrived = p.arrived.with(span{offset, offset + size})
	p.mu.Unlock()
	if offset <= p.arrived.leading() {
		p.changed.Broadcast()
	}
	p.noteAdded(size)
	p.syncAhead(size)
	if p.Progress != nil {
		p.Progress(size, p.arrived.leading())
	}
	return nil
}

// Close keeps what has arrived if a later download can use it.
func (p *Partial) Close() {
	disk := p.store.Disk
	if p.notes == nil || p.discarded || len(p.arrived) == 0 {
		p.drop()
		disk.partials.release(p.name)
		return
	}
	if p.unnoted > 0 {
		p.saveNotes()
	}
	p.closeFiles()
	disk.partials.release(p.name)
	disk.dropPartials(p.reserve, 0)
}

// drop leaves the bytes to whoever has the file open.
func (p *Partial) drop() {
	if p.notes != nil {
		p.store.Disk.removePartial(p.name)
	} else if p.file != nil {
		_ = os.Remove(p.file.Name()) // the next Open clears what this misses
	}
	p.closeFiles()
	p.arrived = nil
	p.size = -1
}

// closeFiles has no error to report, since a blob's bytes were synced before.
func (p *Partial) closeFiles() {
	_ = errors.Join(p.file.Close(), p.notes.Close())
	p.file = nil
	p.notes = nil
}
