package relay

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
)

var errCorrupt = errors.New("corrupt")

// client reads a blob from an offset to its end, in the background.
type client struct {
	mu   sync.Mutex
	got  strings.Builder
	err  error
	done bool
}

func follow(ctx context.Context, b *Blob, offset int64) *client {
	c := &client{}
	go func() {
		r, err := b.Open(ctx)
		if err == nil {
			defer r.Close()
			_, _ = r.Seek(offset, io.SeekStart)
			_, err = io.Copy(c, r)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.err, c.done = err, true
	}()
	synctest.Wait()
	return c
}

func (c *client) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.got.Write(p)
}

func (c *client) want(t *testing.T, got string, done bool, err error) {
	t.Helper()
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.got.String() != got || c.done != done || !errors.Is(c.err, err) {
		t.Errorf("got %q, done %t, error %v; want %q, %t, %v", &c.got, c.done, c.err, got, done, err)
	}
}

func begin(t *testing.T, size int64, content string) *Blob {
	t.Helper()
	b := New()
	beginWith(t, b, size, content)
	return b
}

func beginWith(t *testing.T, b *Blob, size int64, content string) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "blob")
	if err := errors.Join(os.WriteFile(name, nil, 0o600), b.Begin(name, size)); err != nil {
		t.Fatal(err)
	}
	write(t, b, content)
}

func write(t *testing.T, b *Blob, more string) {
	t.Helper()
	content, err := os.ReadFile(b.file.Name())
	content = append(content, more...)
	if err := errors.Join(err, os.WriteFile(b.file.Name(), content, 0o600)); err != nil {
		t.Fatal(err)
	}
	b.Advance(int64(len(content)))
}

func TestADownloadThatBeginsAgainBreaksOffThoseWhoReadItsWrongBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := begin(t, 4, "xbcd")
		early := follow(t.Context(), b, 0)
		beginWith(t, b, 4, "ab")
		early.want(t, "xbc", true, errBegunAgain)
		late := follow(t.Context(), b, 0)
		write(t, b, "cd")
		b.Finish(nil)
		late.want(t, "abcd", true, nil)
	})
}

func TestReadersGetBytesAsTheyComeAndTheLastOnceVerified(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := begin(t, 6, "abc")
		first, ahead := follow(t.Context(), b, 0), follow(t.Context(), b, 4)
		first.want(t, "abc", false, nil)
		ahead.want(t, "", false, nil)
		write(t, b, "def")
		late := follow(t.Context(), b, 0)
		late.want(t, "abcde", false, nil)
		b.Finish(nil)
		first.want(t, "abcdef", true, nil)
		late.want(t, "abcdef", true, nil)
		ahead.want(t, "ef", true, nil)
	})
}

func TestNoReaderGetsAWholeBadBlob(t *testing.T) {
	for name, c := range map[string]struct {
		size           int64
		content, wants string
	}{
		"wrong bytes":  {3, "abc", "ab"},
		"too long":     {3, "abcd", "ab"},
		"too short":    {3, "a", "a"},
		"one byte":     {1, "a", ""},
		"unknown size": {-1, "abc", ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := begin(t, c.size, c.content)
				reader := follow(t.Context(), b, 0)
				b.Finish(errCorrupt)
				reader.want(t, c.wants, true, errCorrupt)
				if err := b.Wait(t.Context()); !errors.Is(err, errCorrupt) {
					t.Errorf("Wait returned %v", err)
				}
			})
		})
	}
}

func TestABlobOfUnknownOrNoSizeIsServedOnceWhole(t *testing.T) {
	for size, content := range map[int64]string{-1: "abc", 0: ""} {
		synctest.Test(t, func(t *testing.T) {
			b := begin(t, size, content)
			reader := follow(t.Context(), b, 0)
			reader.want(t, "", false, nil)
			b.Finish(nil)
			reader.want(t, content, true, nil)
		})
	}
}

func TestOpenTellsTheOutcomeIfNothingPassesThrough(t *testing.T) {
	for outcome, want := range map[error]error{nil: ErrNothingRelayed, errCorrupt: errCorrupt} {
		synctest.Test(t, func(t *testing.T) {
			b := New()
			early := follow(t.Context(), b, 0)
			b.Finish(outcome)
			early.want(t, "", true, want)
			follow(t.Context(), b, 0).want(t, "", true, want)
		})
	}
}

func TestTheFileLastsUntilItsLastReaderIsDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := begin(t, 4, "ab")
		ctx, leave := context.WithCancel(t.Context())
		departed := follow(ctx, b, 0)
		slow, err := b.Open(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		leave()
		departed.want(t, "ab", true, context.Canceled)
		write(t, b, "cd")
		b.Finish(nil)
		if got, err := io.ReadAll(slow); string(got) != "abcd" || err != nil {
			t.Errorf("the slow reader got %q and %v", got, err)
		}
		slow.Close()
		if _, err := b.file.Stat(); !errors.Is(err, os.ErrClosed) {
			t.Errorf("the file is still open: %v", err)
		}
	})
}
