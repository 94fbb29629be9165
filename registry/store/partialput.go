package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sync/errgroup"

	"github.com/atoll/atoll/registry/internal/disk"
)

// syncStep is how many bytes are sent on to the disk at a time, while others arrive.
const syncStep = 8 << 20

// Fill writes to a [Partial] all that it lacks. It returns soon after ctx ends, and then writes no more.
type Fill func(ctx context.Context) error

// Put is [Store.PutBlob] for the bytes that fill brings. They are hashed in order as they arrive.
func (p *Partial) Put(ctx context.Context, d digest.Digest, fill Fill) error {
	return p.receive(ctx, fill, func(content io.Reader, stage stager) error {
		return p.store.Blobs.put(ctx, ocispec.Descriptor{Digest: d, Size: p.size}, content, stage)
	})
}

// Add is [Store.AddBlob] for the bytes that fill brings.
func (p *Partial) Add(ctx context.Context, fill Fill, hold func(...digest.Digest)) (d digest.Digest, err error) {
	err = p.receive(ctx, fill, func(content io.Reader, stage stager) (err error) {
		d, _, err = p.store.Blobs.add(ctx, content, hold, stage)
		return err
	})
	return d, err
}

func (p *Partial) receive(ctx context.Context, fill Fill, put func(io.Reader, stager) error) error {
	if p.Progress != nil {
		p.Progress(p.arrived.total(), p.arrived.leading())
	}
	ctx, stop := context.WithCancel(ctx)
	var filling errgroup.Group
	filling.Go(func() error {
		p.end(fill(ctx))
		close(p.syncDue)
		return nil
	})
	stage := p.store.files.stage
	if _, local := p.store.files.driver.(*disk.Driver); local {
		stage = p.stageInPlace(&filling)
	}
	err := put(&inOrderReader{partial: p}, stage)
	stop()
	_ = filling.Wait() // put has had any error that matters
	p.discarded = err == nil || errors.Is(err, ErrMismatch) || errors.Is(err, ErrFull) || errors.Is(err, ErrReserve) || is[*fs.PathError](err)
	return err
}

// stageInPlace returns a stager that writes nothing, since the file is the blob.
func (p *Partial) stageInPlace(filling *errgroup.Group) stager {
	filling.Go(func() error {
		for range p.syncDue {
			if err := p.file.Sync(); err != nil {
				return err // a later Sync would not report it again
			}
		}
		return nil
	})
	return func(_ context.Context, write func(io.Writer) error, place func(string) error) error {
		err := write(io.Discard)
		if err == nil {
			err = errors.Join(filling.Wait(), p.file.Sync())
		}
		if err == nil {
			err = place(p.path)
		}
		return p.store.files.translate(err)
	}
}

// syncAhead spares the end of a download the wait for all of its bytes.
func (p *Partial) syncAhead(added int64) {
	p.unsynced += added
	if p.unsynced < syncStep {
		return
	}
	p.unsynced = 0
	select {
	case p.syncDue <- struct{}{}:
	default:
	}
}

func (p *Partial) end(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if have := p.arrived.leading(); err == nil && have < max(p.size, p.arrived.total()) {
		err = fmt.Errorf("%w: it has %d bytes, not %d", ErrMismatch, have, p.size)
	}
	p.ended = true
	p.err = err
	p.changed.Broadcast()
}

// await returns how many bytes can be read in order, once that is more than offset.
func (p *Partial) await(offset int64) (int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.arrived.leading() <= offset && !p.ended {
		p.changed.Wait()
	}
	if p.err == nil && p.arrived.leading() <= offset {
		return 0, io.EOF
	}
	return p.arrived.leading(), p.err
}

// inOrderReader reads the file itself, so what is hashed is what is stored, kept bytes too.
type inOrderReader struct {
	partial *Partial
	offset  int64
}

func (r *inOrderReader) Read(b []byte) (int, error) {
	readable, err := r.partial.await(r.offset)
	if err != nil {
		return 0, err
	}
	n, err := r.partial.file.ReadAt(b[:min(int64(len(b)), readable-r.offset)], r.offset)
	r.offset += int64(n)
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: its file was cut short", ErrMismatch)
	}
	return n, err
}
