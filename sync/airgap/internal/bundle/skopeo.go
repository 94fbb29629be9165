package bundle

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/store"
)

// sigstorePrefix tells cosign's signatures from GPG's, which a registry has no place for.
const sigstorePrefix = "\x00sigstore-json\n"

var (
	// skopeoFile matches what skopeo's dir: holds beside its blobs and manifest.json, which there is the image's own manifest.
	skopeoFile = regexp.MustCompile(`^([0-9a-f]{64}\.manifest\.json|([0-9a-f]{64}\.)?signature-[0-9]+)$`)

	// skopeoSignature captures the digest of the child that is signed, unless that is the image itself.
	skopeoSignature = regexp.MustCompile(`^(?:([0-9a-f]{64})\.)?signature-[0-9]+$`)
)

// sigstoreLayer is one layer of cosign's manifest, as skopeo keeps it.
type sigstoreLayer struct {
	MIMEType    string            `json:"mimeType"`
	Payload     []byte            `json:"payload"`
	Annotations map[string]string `json:"annotations"`
}

// listedBySkopeo returns the one image in a dir:, and its signatures.
func (a *archive) listedBySkopeo(ctx context.Context, manifest []byte) ([]Listed, error) {
	if _, err := store.ParseManifest(manifest, ""); err != nil {
		return nil, err
	}
	image, err := a.add(ctx, manifest)
	if err != nil {
		return nil, err
	}
	signatures, err := a.sigstoreLayers(ctx, image.Digest)
	if err != nil {
		return nil, err
	}
	listed := []Listed{{Digest: image.Digest}}
	for _, subject := range slices.Sorted(maps.Keys(signatures)) {
		d, err := a.addSignatures(ctx, signatures[subject])
		if err != nil {
			return nil, err
		}
		listed = append(listed, Listed{Tag: signatureTag(subject), Digest: d})
	}
	return listed, nil
}

// sigstoreLayers stores the payloads of the signatures, and returns them by what they sign.
func (a *archive) sigstoreLayers(ctx context.Context, image digest.Digest) (map[digest.Digest][]ocispec.Descriptor, error) {
	layers := map[digest.Digest][]ocispec.Descriptor{}
	var total int64
	for _, name := range slices.Sorted(maps.Keys(a.blobs)) {
		match := skopeoSignature.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		total += a.blobs[name].Size
		if total > maxListSize {
			break // the others are named as left out
		}
		content, err := a.content(ctx, name, a.blobs[name].Blob, maxListSize)
		if err != nil {
			return nil, err
		}
		content, isSigstore := bytes.CutPrefix(content, []byte(sigstorePrefix))
		if !isSigstore {
			continue
		}
		var layer sigstoreLayer
		if err := decodeJSON(name, content, &layer); err != nil {
			return nil, err
		}
		payload, err := a.add(ctx, layer.Payload)
		if err != nil {
			return nil, err
		}
		subject := image
		if match[1] != "" {
			subject = digest.NewDigestFromEncoded(digest.SHA256, match[1])
		}
		desc := payload.descriptor(layer.MIMEType)
		desc.Annotations = layer.Annotations
		layers[subject] = append(layers[subject], desc)
		a.used[a.blobs[name].Digest] = true
	}
	return layers, nil
}

// addSignatures makes the manifest that cosign had, which skopeo does not keep.
func (a *archive) addSignatures(ctx context.Context, layers []ocispec.Descriptor) (digest.Digest, error) {
	rootFS := ocispec.RootFS{Type: "layers"}
	for _, layer := range layers {
		rootFS.DiffIDs = append(rootFS.DiffIDs, layer.Digest)
	}
	content, err := json.Marshal(ocispec.Image{RootFS: rootFS})
	if err != nil {
		return "", err
	}
	config, err := a.add(ctx, content)
	if err != nil {
		return "", err
	}
	return a.addManifest(ctx, config, layers)
}
