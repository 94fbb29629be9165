package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/e2e/upstream"
)

// client pulls and pushes through Atoll's handler, and checks every digest.
type client struct {
	handler http.Handler
	// onlyAMD64 leaves out the layers of other platforms.
	onlyAMD64 bool
}

// pulled is what a client got for a name.
type pulled struct {
	digest   digest.Digest // "" if there is no such tag
	complete bool
	signed   bool
}

// view is what a client gets for every name.
type view map[name]pulled

func (v view) has(n name) bool { return v[n].digest != "" }

// among returns those of names that have a tag.
func (v view) among(names []name) []name {
	return filter(names, v.has)
}

func (v view) broken() []name {
	return filter(allNames, func(n name) bool { return v.has(n) && !v[n].complete })
}

func filter(names []name, keep func(name) bool) []name {
	return slices.DeleteFunc(slices.Clone(names), func(n name) bool { return !keep(n) })
}

func (c client) pullAll() view {
	v := view{}
	for _, n := range allNames {
		if got := c.pull(n); got.digest != "" {
			v[n] = got
		}
	}
	return v
}

func (c client) pull(n name) pulled {
	d, layers, complete := c.pullManifest(n.repo, n.tag)
	got := pulled{digest: d, complete: complete && len(layers) > 0}
	if got.complete && slices.Contains(signedImages, n) {
		got.signed = c.pullSignature(n.repo, d)
	}
	return got
}

// pullManifest fetches a manifest with all that it names, and returns its layers at every depth.
func (c client) pullManifest(repo, reference string) (d digest.Digest, layers []digest.Digest, complete bool) {
	response := c.send(http.MethodGet, "/v2/"+repo+"/manifests/"+reference, "", nil)
	if response.Code != http.StatusOK {
		return "", nil, false
	}
	d = digest.FromBytes(response.Body.Bytes())
	var manifest struct {
		Config    *ocispec.Descriptor
		Layers    []ocispec.Descriptor
		Manifests []ocispec.Descriptor
	}
	err := json.Unmarshal(response.Body.Bytes(), &manifest)
	complete = err == nil && d.String() == response.Header().Get("Docker-Content-Digest")
	for _, child := range manifest.Manifests {
		if c.onlyAMD64 && child.Platform.Architecture != "amd64" {
			continue
		}
		got, childLayers, ok := c.pullManifest(repo, child.Digest.String())
		layers = append(layers, childLayers...)
		complete = complete && ok && got == child.Digest
	}
	if manifest.Config != nil {
		complete = complete && c.pullBlob(repo, manifest.Config.Digest)
	}
	for _, layer := range manifest.Layers {
		layers = append(layers, layer.Digest)
		complete = complete && c.pullBlob(repo, layer.Digest)
	}
	return d, layers, complete
}

func (c client) pullBlob(repo string, d digest.Digest) bool {
	response := c.send(http.MethodGet, "/v2/"+repo+"/blobs/"+d.String(), "", nil)
	return response.Code == http.StatusOK && digest.FromBytes(response.Body.Bytes()) == d
}

// pullSignature looks under cosign's tag, and then among the referrers.
func (c client) pullSignature(repo string, subject digest.Digest) bool {
	_, _, complete := c.pullManifest(repo, "sha256-"+subject.Encoded()+".sig")
	if complete {
		return true
	}
	response := c.send(http.MethodGet, "/v2/"+repo+"/referrers/"+subject.String(), "", nil)
	var referrers ocispec.Index
	if json.Unmarshal(response.Body.Bytes(), &referrers) != nil || len(referrers.Manifests) == 0 {
		return false
	}
	_, _, complete = c.pullManifest(repo, referrers.Manifests[0].Digest.String())
	return complete
}

func (c client) push(n name, artifact upstream.Artifact) error {
	for _, blob := range artifact.Blobs() {
		response := c.send(http.MethodPost, "/v2/"+n.repo+"/blobs/uploads/?digest="+blob.Digest().String(), "application/octet-stream", blob.Bytes())
		if response.Code != http.StatusCreated {
			return fmt.Errorf("blob: %d %s", response.Code, response.Body)
		}
	}
	response := c.send(http.MethodPut, "/v2/"+n.repo+"/manifests/"+n.tag, artifact.Descriptor().MediaType, artifact.Bytes())
	if response.Code != http.StatusCreated {
		return fmt.Errorf("manifest: %d %s", response.Code, response.Body)
	}
	return nil
}

var accepted = strings.Join([]string{ocispec.MediaTypeImageIndex, ocispec.MediaTypeImageManifest}, ", ")

func (c client) send(method, path, contentType string, body []byte) (response *httptest.ResponseRecorder) {
	request, err := http.NewRequest(method, "http://localhost:5000"+path, bytes.NewReader(body))
	if err != nil {
		panic(err)
	}
	request.Header.Set("Accept", accepted)
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	response = httptest.NewRecorder()
	defer func() {
		switch cause := recover(); cause {
		case nil:
		case http.ErrAbortHandler: // a server would cut the connection
			response.Code = http.StatusBadGateway
		default:
			panic(cause)
		}
	}()
	c.handler.ServeHTTP(response, request)
	return response
}
