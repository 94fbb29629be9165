package bundle

import (
	"context"
	"errors"
	"io"
)

// Entry is content that a [Sink] need not keep, since it can be read from the file again.
type Entry interface {
	// Reread goes through the file up to the entry once more.
	Reread(context.Context) (io.ReadCloser, error)
}

// position is an entry's place in a file. Its name would not do, since a tar may have that twice.
type position struct {
	file   string
	before int
}

// notePositions notes each entry's position.
func (in *input) notePositions(file string) {
	next := in.next
	at := position{file: file}
	in.next = func() (entry, error) {
		e, err := next()
		e.position = at
		at.before++
		return e, err
	}
}

func (p position) Reread(ctx context.Context) (io.ReadCloser, error) {
	in, err := openInput(ctx, p.file, nil)
	if err != nil {
		return nil, err
	}
	for {
		e, err := in.next()
		if errors.Is(err, io.EOF) {
			err = errors.New("the file has changed since it was first read; run this again")
		}
		if err != nil {
			in.close()
			return nil, err
		}
		if e.position == p {
			return openEntry{e, in}, nil
		}
	}
}

type openEntry struct {
	io.Reader
	in *input
}

func (o openEntry) Close() error {
	o.in.close()
	return nil
}
