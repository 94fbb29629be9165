package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/atoll/atoll/config/problem"
)

// ErrIncomplete matches the error for a file or a part that has not arrived in full.
var ErrIncomplete = errors.New("it ends early, so it is still being copied or was cut short; import it once it is complete")

var errUnknownForm = errors.New("it is no Atoll bundle, OCI layout, image archive or chart archive; Atoll reads a tar of these, plain or packed with gzip, zstd, xz or bzip2")

var errNoBundle = errors.New("it is no bundle that atoll export wrote; import it, and push the store")

// errNoTrailer stands for io.EOF under a plain tar. Package tar takes a file that stops
// between two entries as whole, though only the closing zeros say that it is.
var errNoTrailer = errors.New("the file has ended")

func needTrailer(err error) error {
	if errors.Is(err, io.EOF) {
		return errNoTrailer
	}
	return err
}

func cutShort(err error) error {
	if errors.Is(err, errNoTrailer) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrIncomplete
	}
	return err
}

type mapErrors struct {
	io.Reader
	mapping func(error) error
}

func (m mapErrors) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if err != nil {
		err = m.mapping(err)
	}
	return n, err
}

// damage is what is wrong with a file's content, as opposed to the disk or the store.
type damage string

func (d damage) Error() string {
	return string(d) + ", so it is damaged or was altered; copy it again from where it was made"
}

func damagedf(format string, args ...any) error { return damage(fmt.Sprintf(format, args...)) }

// ReadError returns the error of reading a file with that file as its subject. If ctx has ended, that is the cause.
func ReadError(ctx context.Context, file string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == file {
		err = pathErr.Err // or the message would name the file twice
	}
	return problem.New("", "%w", cmp.Or(context.Cause(ctx), err)).About(file)
}
