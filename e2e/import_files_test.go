package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// packedFile is an entry of an archive to import. With a link, it is a symbolic link unless it is hard.
type packedFile struct {
	name, link string
	hard       bool
	content    []byte
}

func packFiles(files ...packedFile) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, f := range files {
		header := &tar.Header{Name: f.name, Size: int64(len(f.content)), Mode: 0o644}
		if f.link != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, f.link
		}
		if f.hard {
			header.Typeflag = tar.TypeLink
		}
		_ = w.WriteHeader(header)
		_, _ = w.Write(f.content)
	}
	_ = w.Close()
	return out.Bytes()
}

func packGzip(content []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(content)
	_ = w.Close()
	return out.Bytes()
}

func packZstd(content []byte) []byte {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return w.EncodeAll(content, nil)
}

func packedBlobs(a upstream.Artifact) []packedFile {
	files := []packedFile{{name: "blobs/sha256/" + a.Digest().Encoded(), content: a.Bytes()}}
	for _, child := range a.Children {
		files = append(files, packedBlobs(child)...)
	}
	if len(a.Children) == 0 {
		for _, blob := range append([]upstream.Blob{a.Config}, a.Layers...) {
			files = append(files, packedFile{name: "blobs/sha256/" + blob.Digest().Encoded(), content: blob.Bytes()})
		}
	}
	return files
}

// indexEntry is an entry of a layout's index.json.
type indexEntry struct {
	upstream.Artifact
	annotations map[string]string
}

func refNamed(name string, image upstream.Artifact) indexEntry {
	return indexEntry{image, map[string]string{ocispec.AnnotationRefName: name}}
}

// packedIndex returns an OCI layout with its names last, as ctr writes it.
func packedIndex(entries ...indexEntry) (files []packedFile) {
	var index ocispec.Index
	for _, entry := range entries {
		desc := entry.Descriptor()
		desc.Annotations = entry.annotations
		files = append(files, packedBlobs(entry.Artifact)...)
		index.Manifests = append(index.Manifests, desc)
	}
	listed, _ := json.Marshal(index)
	return append(files, packedFile{name: "index.json", content: listed}, packedFile{name: "oci-layout", content: []byte(`{"imageLayoutVersion":"1.0.0"}`)})
}

// packedLayout is packedIndex by name. The name "" is left out.
func packedLayout(images map[string]upstream.Artifact) []packedFile {
	var entries []indexEntry
	for name, image := range images {
		entries = append(entries, refNamed(name, image))
	}
	return packedIndex(entries...)
}

func packImage(name string, image upstream.Artifact) []byte {
	return packFiles(packedLayout(map[string]upstream.Artifact{name: image})...)
}

// packedDockerSave returns Docker's old layout, with a layer that is reached through a link.
func packedDockerSave(name string, image upstream.Artifact) []packedFile {
	layer := unzippedLayer(image.Layers[0])
	config, stored, alias := image.Config.Digest().Encoded()+".json", strings.Repeat("a", 64)+"/layer.tar", strings.Repeat("b", 64)+"/layer.tar"
	return []packedFile{
		{name: stored, content: layer}, {name: alias, link: "../" + stored}, {name: config, content: image.Config.Bytes()},
		{name: "manifest.json", content: fmt.Appendf(nil, `[{"Config":%q,"RepoTags":[%q],"Layers":[%q]}]`, config, name, alias)},
	}
}

func unzippedLayer(layer upstream.Blob) []byte {
	unzipped, _ := gzip.NewReader(bytes.NewReader(layer.Bytes()))
	content, _ := io.ReadAll(unzipped)
	return content
}

func withoutPacked(files []packedFile, gone ...packedFile) []packedFile {
	return slices.DeleteFunc(slices.Clone(files), func(f packedFile) bool {
		return slices.ContainsFunc(gone, func(g packedFile) bool { return g.name == f.name })
	})
}

func withFlippedByte(content []byte, at int) []byte {
	flipped := slices.Clone(content)
	flipped[at] ^= 1
	return flipped
}

// importedFiles describes every file of a data folder that an import may write.
func importedFiles(t *testing.T, a *Atoll) (files []string) {
	t.Helper()
	for _, dir := range Args("docker atoll/records atoll/imports") {
		_ = filepath.Walk(filepath.Join(a.Data(), dir), func(path string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				files = append(files, fmt.Sprint(path, info.Size(), info.ModTime()))
			}
			return err // there may be no such folder
		})
	}
	return files
}

func loseImported(t *testing.T, a *Atoll, d digest.Digest) {
	t.Helper()
	if err := os.Remove(filepath.Join(a.Data(), "docker/registry/v2/blobs/sha256", d.Encoded()[:2], d.Encoded(), "data")); err != nil {
		t.Fatal(err)
	}
}

func expectImported(t *testing.T, a *Atoll, repo, tag string, want upstream.Artifact) {
	t.Helper()
	if got := a.Get("/v2/" + repo + "/manifests/" + tag); got != string(want.Bytes()) {
		t.Errorf("%s:%s is %s, want %s", repo, tag, digest.FromString(got), want.Digest())
	}
}

// importQuietly imports a file of which nothing is to be left out.
func importQuietly(t *testing.T, a *Atoll, args string, want ...string) {
	t.Helper()
	if output := a.Exit(0, Args("import "+args), want...).Output(); strings.Contains(output, "warning") {
		t.Errorf("import %s warns:\n%s", args, output)
	}
}

func expectRepositories(t *testing.T, a *Atoll, want string) {
	t.Helper()
	catalog := Decode[struct{ Repositories []string }](t, a.Get("/v2/_catalog"))
	if got := strings.Join(catalog.Repositories, " "); got != want {
		t.Errorf("the repositories are %s, want %s", got, want)
	}
}
