package store_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/store"
)

// Content is stored from the bottom up: its blobs, its manifest, and last its tag.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	s, err := store.Open(ctx, &config.Config{Data: dir})
	check(err)
	defer s.Close()

	blob := ocispec.Descriptor{Digest: digest.FromString("{}"), Size: 2}
	manifest, err := store.ParseManifest(fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": %q, "config": {"mediaType": %q, "digest": %q, "size": 2}, "layers": []}`,
		ocispec.MediaTypeImageManifest, ocispec.MediaTypeImageConfig, blob.Digest), "")
	check(err)

	defer s.Hold(manifest.Digests()...)() // keeps the collector away until the tag is there
	check(s.PutBlob(ctx, blob, strings.NewReader("{}")))
	check(s.PutManifest(ctx, "team/app", manifest, store.Pushed))
	check(s.Tag(ctx, "team/app", "1.0", manifest.Digest))

	contents, err := s.Contents(ctx, "team/app")
	check(err)
	fmt.Println(contents.ListedTags)
	// Output: [1.0]
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
