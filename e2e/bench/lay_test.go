package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/e2e/upstream"
)

// tinyImage has a config and a layer of its own. To pack a true layer would take longer than all else.
func tinyImage(i int) upstream.Artifact {
	layer := upstream.NewBlob(ocispec.MediaTypeImageLayer, fmt.Append(nil, "layer ", i))
	config := fmt.Appendf(nil, `{"architecture":"amd64","os":"linux","rootfs":{"type":"layers","diff_ids":[%q]}}`, layer.Digest())
	return upstream.Manifest{Config: upstream.NewBlob(ocispec.MediaTypeImageConfig, config), Layers: []upstream.Blob{layer}}.Build()
}

// lay writes the files that a sync would for an image, but for its line in the audit log, in a tenth of the time.
func lay(data, repo, tag string, image upstream.Artifact, record []byte) (err error) {
	write := func(content []byte, path ...string) {
		name := filepath.Join(data, filepath.Join(path...))
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, content, 0o644))
	}
	const blobs, repos = "docker/registry/v2/blobs/sha256", "docker/registry/v2/repositories"
	link := func(folder string, d digest.Digest) {
		write([]byte(d), repos, repo, folder, "sha256", d.Encoded(), "link")
	}
	store := func(folder string, d digest.Digest, content []byte) {
		write(content, blobs, d.Encoded()[:2], d.Encoded(), "data")
		link(folder, d)
	}
	for _, blob := range image.Blobs() {
		store("_layers", blob.Digest(), blob.Bytes())
	}
	d := image.Digest()
	store("_manifests/revisions", d, image.Bytes())
	write(record, "atoll/records", repo, "_manifests", "sha256-"+d.Encoded()+".json")
	write([]byte(d), repos, repo, "_manifests/tags", tag, "current/link")
	link("_manifests/tags/"+tag+"/index", d)
	return err
}
