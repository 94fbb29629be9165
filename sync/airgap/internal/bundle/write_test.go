package bundle

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/store"
)

// draftOf returns a draft with random blobs of these sizes. Every other one is named by
// SHA-512, which takes a longer tar header.
func draftOf(sizes ...int) (d Draft, open Opener) {
	contents := map[digest.Digest][]byte{}
	for i, size := range sizes {
		content := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(content)
		name := []digest.Algorithm{digest.SHA256, digest.SHA512}[i%2].FromBytes(content)
		contents[name] = content
		d.Record.Blobs = append(d.Record.Blobs, Blob{name, int64(size)})
	}
	return d, func(b Blob) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(contents[b.Digest])), nil }
}

func writeDraft(t *testing.T, file string, d Draft, open Opener) *Plan {
	t.Helper()
	plan, err := NewPlan(d)
	if err == nil {
		err = plan.Write(t.Context(), file, open, func(int64) {})
	}
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func writtenFile(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func writtenEntries(t *testing.T, whole []byte) (names []string, contents map[string][]byte) {
	t.Helper()
	contents = map[string][]byte{}
	for archive := tar.NewReader(bytes.NewReader(whole)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return names, contents
		} else if err == nil {
			names = append(names, header.Name)
			contents[header.Name], err = io.ReadAll(archive)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func expectFolder(t *testing.T, dir, want string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if got := strings.Join(names, " "); got != want || err != nil {
		t.Errorf("the folder holds %q (%v), want %q", got, err, want)
	}
}

func TestPartsAreWithinTheirSizeAndJoinToTheBundle(t *testing.T) {
	d, open := draftOf(0, 1, 512, 9000)
	// These sizes put a part's end at the end of the list of parts, on block edges and off them.
	for _, d.PartSize = range []int64{3072, 3073, 4096, 5000, 9216, 9728, 1 << 62} {
		t.Run(fmt.Sprint(d.PartSize), func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "site.tar")
			plan := writeDraft(t, file, d, open)
			var (
				joined    []byte
				want      partList
				checksums string
			)
			for i, f := range plan.Files(file) {
				part := writtenFile(t, f.Name)
				if int64(len(part)) != f.Size || f.Size > d.PartSize || f.Size == 0 {
					t.Errorf("%s has %d bytes, and was planned with %d", f.Name, len(part), f.Size)
				}
				joined = append(joined, part...)
				checksums += fmt.Sprintf("%s  site.tar.%03d\n", digest.FromBytes(part).Encoded(), i+1)
				if i == 0 {
					part = part[plan.parts.end:]
				}
				want.Parts = append(want.Parts, listedPart{f.Size, digest.FromBytes(part)})
			}
			names, contents := writtenEntries(t, joined)
			wantNames := []string{"oci-layout", partsFile, recordFile, "index.json"}
			for _, blob := range d.Record.Blobs {
				wantNames = append(wantNames, blobPath(blob.Digest))
			}
			var got partList
			if err := json.Unmarshal(contents[partsFile], &got); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(wantNames, names) + cmp.Diff(want, got) + cmp.Diff(checksums, string(writtenFile(t, file+".sha256"))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAPartSizeThatIsTooSmallIsRefusedWithOneThatWorks(t *testing.T) {
	d := Draft{Record: Record{Blobs: []Blob{{digest.FromString("huge"), 10e9}}}, PartSize: 1e6}
	const want = "parts of 1.0 MB are too small for a bundle of 10 GB; give a --part-size of 11 MB or more"
	if _, err := NewPlan(d); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	d.PartSize = 11e6
	if plan, err := NewPlan(d); err != nil || len(plan.Files("f")) != 910 {
		t.Errorf("parts of 11 MB gave %v", err)
	}
}

func TestAnExportReplacesAllFilesOfAnEarlierOneAndNoOthers(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "b")
	if err := os.WriteFile(file+".009", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	d, open := draftOf(20_000)
	for _, step := range []struct {
		partSize int64
		want     string
	}{{0, "b b.009"}, {10_000, "b.001 b.002 b.003 b.009 b.sha256"}, {20_000, "b.001 b.002 b.009 b.sha256"}, {0, "b b.009"}} {
		d.PartSize = step.partSize
		writeDraft(t, file, d, open)
		expectFolder(t, dir, step.want)
	}
}

func TestAFailedExportLeavesTheEarlierOneAndNothingElse(t *testing.T) {
	d, open := draftOf(20_000)
	serving := func(content []byte) Opener {
		return func(Blob) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	}
	for name, c := range map[string]struct {
		open     Opener
		cancelAt int64
		want     error
	}{
		"other bytes":  {serving(make([]byte, 20_000)), 1e9, store.ErrDamaged},
		"a short blob": {serving(nil), 1e9, store.ErrDamaged},
		"an interrupt": {open, 10_000, context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			earlier := writeDraft(t, filepath.Join(dir, "b"), Draft{}, nil)
			d.PartSize = 8000
			plan, err := NewPlan(d)
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			err = plan.Write(ctx, filepath.Join(dir, "b"), c.open, func(done int64) {
				if done >= c.cancelAt {
					cancel()
				}
			})
			if !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
			if expectFolder(t, dir, "b"); int64(len(writtenFile(t, filepath.Join(dir, "b")))) != earlier.Size {
				t.Error("the earlier bundle has changed")
			}
		})
	}
}
