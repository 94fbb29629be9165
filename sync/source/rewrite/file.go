package rewrite

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/yamledit"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// maxFileSize is far past any file of a tool that people write by hand.
const maxFileSize = 8 << 20

var (
	errTooLarge  = fmt.Errorf("it is not a regular file of at most %d MiB", maxFileSize>>20)
	errEncrypted = errors.New("SOPS has encrypted this file, and an edit would break its MAC; change the URL with sops edit")
	errOutside   = errors.New("this file is a link to one outside the folder, so it stays; run atoll rewrite on the folder that holds it")

	errChartOutside = errors.New("a link leads from this chart out of the folder; run atoll rewrite on the chart itself to follow it")
)

// file is a file on the disk, however many symbolic links lead to it.
type file struct {
	// text is nil until it is parsed.
	*text
	name, resolved string
	data           []byte
	// decoded is data as the readers of sources see it.
	decoded []byte
	// locked says why it must not be written, or is nil.
	locked error
}

// open returns the file with a name under the folder.
func (p *planner) open(name string) (*file, error) {
	resolved, err := filepath.EvalSymlinks(filepath.Join(p.dir, name))
	if err != nil {
		return nil, err
	}
	if f, ok := p.files[resolved]; ok {
		return f, nil
	}
	f := &file{name: name, resolved: resolved}
	f.data, err = readFile(resolved)
	if err != nil {
		return nil, err
	}
	f.decoded, _ = config.DecodeText(name, bytes.NewReader(f.data)) // what is no text does not parse
	switch inside, ok := p.inside(resolved); {
	case !ok:
		f.locked = errOutside
	case site.IsEncrypted(f.decoded):
		f.locked = errEncrypted
	default:
		f.name = inside
	}
	p.files[resolved] = f
	return f, nil
}

// inside returns the name under the folder of a path that has no links.
func (p *planner) inside(resolved string) (name string, ok bool) {
	return strings.CutPrefix(resolved, strings.TrimSuffix(p.dir, "/")+"/")
}

func (p *planner) leadsOutside(name string) bool {
	resolved, err := filepath.EvalSymlinks(filepath.Join(p.dir, name))
	_, ok := p.inside(resolved)
	return err != nil || !ok
}

func readFile(name string) ([]byte, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil, errTooLarge
	}
	return os.ReadFile(name)
}

// forget frees a file that is no tool's, unless something else has read it.
func (p *planner) forget(f *file) {
	if f.text == nil {
		delete(p.files, f.resolved)
	}
}

// parse reads the file with the first of masks that makes YAML of it.
func (f *file) parse(masks ...yamledit.Mask) (err error) {
	if f.text == nil {
		f.text, err = parseText(f, f.data, masks)
	}
	return err
}

func (p *planner) edit(f *file) {
	if f.text == nil {
		return
	}
	content, err := f.rewritten()
	if err != nil {
		p.leave(f.name, err)
	} else if content != nil {
		p.Edits = append(p.Edits, yamledit.Edit{Path: f.name, Content: content})
	}
}
