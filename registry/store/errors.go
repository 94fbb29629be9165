package store

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/distribution/distribution/v3"
	"github.com/distribution/distribution/v3/registry/storage/driver"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/internal/bucket"
	"github.com/atoll/atoll/registry/internal/feed"
)

// Errors that callers tell apart with [errors.Is].
var (
	ErrNotFound error = problem.New(problem.NotStored, "not in the store")
	ErrFull     error = problem.New(problem.Full, "the disk that holds Atoll's data is full").Fix("free some space or run atoll gc")
	ErrDamaged  error = problem.New(problem.Damaged, "stored content is damaged")
	// ErrNotServed is the [ErrNotFound] of a manifest that a repository does not name, as against one that has lost its bytes.
	ErrNotServed = fmt.Errorf("%w", ErrNotFound)
	// ErrMismatch means that bytes differ from their digest or size.
	ErrMismatch error = problem.New(problem.Mismatch, "content does not match its digest")
	// ErrNotChart means that a manifest is not a chart, or one that Helm would refuse.
	ErrNotChart error = problem.New(problem.InvalidChart, "not a valid Helm chart")
	// ErrUnavailable means that the bucket cannot be used now. It says nothing of what is stored.
	ErrUnavailable = bucket.ErrUnavailable

	ErrLocked            = errors.New("another process has it open")
	ErrOtherWriter       = feed.ErrOtherWriter
	ErrReadOnly    error = problem.New("", "a replica cannot write").Fix("do this on the leader")
)

// damaged returns an [ErrDamaged] that a repair can mend.
func damaged(format string, args ...any) error {
	return problem.New(problem.Damaged, "%w: %w", ErrDamaged, fmt.Errorf(format, args...)).Fix("run atoll check --repair")
}

// translate turns distribution's errors into the store's, and notes a full disk.
func (f *files) translate(err error) error {
	if err == nil {
		return nil
	}
	// driver.Error hides its cause from errors.Is.
	if wrapped, ok := errors.AsType[driver.Error](err); ok {
		err = wrapped.Detail
	}
	if invalid, ok := errors.AsType[distribution.ErrBlobInvalidDigest](err); ok {
		return fmt.Errorf("%w: expected %s", ErrMismatch, invalid.Digest)
	}
	switch {
	case is[driver.PathNotFoundError](err), errors.Is(err, distribution.ErrBlobUploadUnknown),
		errors.Is(err, syscall.ENOTDIR): // a stray file, such as .DS_Store, in place of a folder
		return ErrNotFound
	case is[*fs.PathError](err) && errors.Is(err, fs.ErrPermission):
		return problem.Of(err).Fix("run Atoll as the user who owns the data folder, or give all of it to this one with chown -R")
	case errors.Is(err, syscall.EROFS):
		return problem.Of(err).Fix("mount the data folder read-write, which Atoll needs even if it only serves")
	}
	err = Explain(err)
	if errors.Is(err, ErrFull) {
		f.disk.noteFull()
	}
	return err
}

// Explain returns [ErrFull] for an error that a full disk caused, and any other as it is.
func Explain(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return ErrFull
	}
	return err
}

// Lost reports whether err means that content is absent or damaged, and not that it could not be read.
func Lost(err error) bool { return errors.Is(err, ErrNotFound) || errors.Is(err, ErrDamaged) }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func ignoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

func ignoreUnreadable(err error) error {
	if Lost(err) || errors.Is(err, ErrNotChart) {
		return nil
	}
	return err
}

// damagedBlob returns the [ErrDamaged] of a stored blob whose bytes have changed.
func damagedBlob(d digest.Digest) error { return damaged("blob %s no longer matches its digest", d) }
