package bundle

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto"
	"crypto/ed25519"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/store"
)

type memorySink map[digest.Digest][]byte

func (s memorySink) Put(ctx context.Context, desc ocispec.Descriptor, content io.Reader) error {
	d, err := s.Add(ctx, desc.Size, content)
	if err == nil && d != desc.Digest {
		return store.ErrMismatch
	}
	return err
}

func (s memorySink) Add(_ context.Context, _ int64, content io.Reader) (digest.Digest, error) {
	read, err := io.ReadAll(content)
	s[digest.FromBytes(read)] = read
	return digest.FromBytes(read), err
}

func (s memorySink) Open(_ context.Context, d digest.Digest) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(s[d])), nil
}

func seedTar(namesAndContents ...string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for i := 0; i < len(namesAndContents); i += 2 {
		_ = w.WriteHeader(&tar.Header{Name: namesAndContents[i], Size: int64(len(namesAndContents[i+1]))})
		_, _ = io.WriteString(w, namesAndContents[i+1])
	}
	_ = w.Close()
	return out.Bytes()
}

func FuzzReaderTakesOnlyWholeAndTrustedBundles(f *testing.F) {
	d := digest.FromString("{}")
	record := fmt.Sprintf(`{"format":1,"index":%[1]q,"manifests":[{"repo":"a","digest":%[1]q}],"blobs":[{"digest":%[1]q,"size":2}]}`, d)
	f.Add(seedTar(recordFile, record, signatureFile, "forged", "index.json", "{}", blobPath(d), "{}"), false)
	f.Add(seedTar(partsFile, fmt.Sprintf(`{"parts":[{"size":2048,"digest":%q}]}`, d)), true)
	f.Add(seedTar(blobPath(d), "{}", "index.json", fmt.Sprintf(`{"manifests":[{"digest":%q,"size":2}]}`, d)), false)
	f.Add(seedTar("config.json", "{}", savedManifest, `[{"Config":"config.json"}]`), false)
	f.Add(seedTar("in/c", `{"rootfs":{"diff_ids":[]}}`, "in/"+savedManifest, `[{"Config":"c","RepoTags":["a:1"]}]`), false)
	manifest := fmt.Sprintf(`{"schemaVersion":2,"config":{"digest":%[1]q},"subject":{"digest":%[1]q}}`, d)
	m := digest.FromString(manifest)
	index := func(kind string) string {
		return fmt.Sprintf(`{"manifests":[{"digest":%q,"size":%d,"annotations":{"kind":%q}}]}`, m, len(manifest), kind)
	}
	f.Add(seedTar(blobPath(m), manifest, "index.json", index("dev.hauler/sigs")), false)
	f.Add(seedTar(blobPath(d), "{}", blobPath(m), manifest, "index.json", index(""), savedManifest, fmt.Sprintf(`[{"Config":%q}]`, blobPath(d))), false)
	f.Add(seedTar(savedManifest, manifest, "signature-1", sigstorePrefix+`{"payload":"e30="}`), false)
	f.Add([]byte("\xfd7zXZ\x00"), true)
	trusted := [][]crypto.PublicKey{{ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public()}}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte, split bool) {
		file, sink := filepath.Join(dir, "whole"), memorySink{}
		if split {
			file = PartName(file, 1)
		}
		if err := os.WriteFile(file, content, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := (Reader{Sink: sink, Trusted: trusted}).Read(t.Context(), file); err == nil || len(sink) > 0 {
			t.Fatalf("with no signature, %d blobs were stored and the error is %v", len(sink), err)
		}
		found, err := (Reader{Sink: sink}).Read(t.Context(), file)
		if err == nil && found.Listing != nil && len(found.Listing.Manifests) == 0 {
			t.Error("an archive was taken that lists nothing")
		}
		if err == nil && found.Record != nil {
			for _, blob := range found.Record.Blobs {
				if _, ok := sink[blob.Digest]; !ok {
					t.Errorf("the bundle was taken without %s", blob.Digest)
				}
			}
		}
	})
}
