package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/opencontainers/go-digest"
)

// partialSuffix ends the name of a file until all of the bundle is on disk. The inbox passes
// over it, and the next export under the same name removes any that a kill has left.
const partialSuffix = ".atoll.partial"

// output takes a bundle's tar, and spreads it over files that have no final name yet.
type output struct {
	ctx      context.Context
	plan     *Plan
	name     string
	progress func(done int64)

	files   []*pendingFile
	written int64
}

type pendingFile struct {
	*os.File
	name     string
	size     int64
	digester digest.Digester
	named    bool
}

// checkTarget keeps a rename from replacing a device or a pipe.
func checkTarget(file string) error {
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; name a file, such as site.tar", file)
	}
	return nil
}

func (o *output) Write(b []byte) (int, error) {
	if err := context.Cause(o.ctx); err != nil {
		return 0, err
	}
	limit := cmp.Or(o.plan.partSize, o.plan.Size)
	for rest := b; len(rest) > 0; {
		if o.written%limit == 0 {
			if err := o.create(o.plan.Files(o.name)[len(o.files)].Name); err != nil {
				return 0, err
			}
		}
		f := o.files[len(o.files)-1]
		piece := rest[:min(int64(len(rest)), limit-f.size)]
		if _, err := f.Write(piece); err != nil {
			return 0, writeFailure(f.name, err)
		}
		unhashed := max(o.plan.parts.end-o.written, 0) // the list of parts cannot cover itself
		if o.plan.partSize > 0 && unhashed < int64(len(piece)) {
			f.digester.Hash().Write(piece[unhashed:])
		}
		f.size += int64(len(piece))
		o.written += int64(len(piece))
		rest = rest[len(piece):]
	}
	o.progress(o.written)
	return len(b), nil
}

func (o *output) create(name string) error {
	if len(o.files) == 0 {
		if err := o.removeLeftovers(); err != nil {
			return err
		}
	}
	f, err := os.OpenFile(name+partialSuffix, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return writeFailure(name, err)
	}
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) // not every file system has locks
	o.files = append(o.files, &pendingFile{File: f, name: name, digester: digest.Canonical.Digester()})
	return nil
}

// commit makes every file durable before it names any, and names the first part last.
func (o *output) commit() error {
	if o.plan.partSize > 0 {
		if err := o.finishParts(); err != nil {
			return writeFailure(o.name, err)
		}
	}
	for _, f := range o.files {
		if err := f.Sync(); err != nil {
			return writeFailure(f.name, err)
		}
	}
	if err := context.Cause(o.ctx); err != nil {
		return err
	}
	if err := o.removeEarlier(); err != nil {
		return err
	}
	for i, f := range slices.Backward(o.files) {
		if err := os.Rename(f.Name(), f.name); err != nil {
			for _, named := range o.files[i+1:] {
				_ = os.Remove(named.name) // the first error says more
			}
			return writeFailure(f.name, err)
		}
		f.named = true
	}
	if folder, err := os.Open(filepath.Dir(o.name)); err == nil {
		_ = folder.Sync() // the drive may be pulled out next; not every file system can do this
		folder.Close()
	}
	return nil
}

func (o *output) discard() {
	for _, f := range o.files {
		if !f.named {
			_ = os.Remove(f.Name()) // the next export tries again
		}
		f.Close()
	}
}

// writeFailure names the final file, where err names a temporary one.
func writeFailure(name string, err error) error {
	err = fmt.Errorf("writing %s: %w", name, cmp.Or(errors.Unwrap(err), err))
	switch {
	case errors.Is(err, syscall.EFBIG):
		return fmt.Errorf("%w; give a smaller --part-size, such as 4GB for FAT32", err)
	case errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("%w; --dry-run shows how much room the bundle needs", err)
	default:
		return err
	}
}
