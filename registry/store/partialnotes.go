package store

import (
	"encoding/json"
	"io"
	"os"
	"path"
	"path/filepath"
)

const (
	notesVersion = 1
	notesSuffix  = ".json"
	maxNotesSize = 1 << 20

	// notesStep is the most that has arrived and that a kill can lose.
	notesStep = 256 << 10
)

// partialNotes say which bytes of a kept file have arrived. They are not synced: after a power
// cut they may claim too much, which the digest then shows.
type partialNotes struct {
	Version int   `json:"version"`
	Size    int64 `json:"size"`
	Arrived spans `json:"arrived"`
}

// parseNotes reads only the first value, since notes are written over longer ones.
func parseNotes(r io.Reader, fileSize int64) (notes partialNotes, ok bool) {
	err := json.NewDecoder(io.LimitReader(r, maxNotesSize)).Decode(&notes)
	return notes, err == nil && notes.Version == notesVersion && fileSize <= notes.Size && notes.Arrived.valid(fileSize)
}

// resume opens what an earlier download has left, or drops what cannot be used.
func (p *Partial) resume() {
	p.path = path.Join(partialPath, p.name)
	local := p.store.Disk.local(p.path)
	var err error
	p.notes, err = os.OpenFile(local+notesSuffix, os.O_RDWR, 0)
	if err != nil {
		return
	}
	p.file, _ = os.OpenFile(local, os.O_RDWR, 0) // then Stat fails too
	info, err := p.file.Stat()
	if err != nil {
		p.drop()
		return
	}
	notes, ok := parseNotes(p.notes, info.Size())
	if !ok {
		p.drop()
		return
	}
	p.size = notes.Size
	p.arrived = notes.Arrived
}

func (p *Partial) createNotes() (err error) {
	local := p.store.Disk.local(p.path)
	if err := os.MkdirAll(filepath.Dir(local), 0o777); err != nil {
		return err
	}
	p.store.Disk.removePartial(p.name)
	p.notes, err = os.Create(local + notesSuffix)
	return err
}

func (p *Partial) noteAdded(size int64) {
	p.unnoted += size
	if p.notes != nil && (p.unnoted >= notesStep || p.arrived.leading() == p.size) {
		p.saveNotes()
	}
}

// saveNotes may fail, which only has more downloaded again.
func (p *Partial) saveNotes() {
	p.unnoted = 0
	if text, err := json.Marshal(partialNotes{notesVersion, p.size, p.arrived}); err == nil {
		_, _ = p.notes.WriteAt(text, 0)
	}
}
