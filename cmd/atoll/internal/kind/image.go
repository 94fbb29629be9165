package kind

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/image"
)

// ownImages is the repository of the images that are made from a binary.
const ownImages = "atoll-kind"

// ensureImage sees to it that Docker has the user's image, or else the binary's, and returns its name.
func (r *run) ensureImage(ctx context.Context, name string) (string, error) {
	if name != "" {
		if imageID(ctx, name) != "" {
			return name, nil
		}
		return name, r.change("pull the image "+name, func() error { return command("pull", name).do(ctx) })
	}
	binary, err := image.ReadBinary(r.opts.Binary)
	if err != nil {
		return "", fmt.Errorf("%w; name an image with --image, such as the one that make image writes", err)
	}
	name = ownImages + ":" + binary.Digest().Encoded()[:12]
	if imageID(ctx, name) != "" {
		return name, nil
	}
	return name, r.change("make the image "+name+" from this binary", func() error {
		var archive bytes.Buffer
		if err := binary.WriteArchive(&archive, name); err != nil {
			return err
		}
		return call{args: []string{"load"}, stdin: &archive}.do(ctx)
	})
}

// pruneImages removes the images that were made here and that no container runs, but for
// one to keep. It takes Atoll's container as gone, which in a dry run it is not.
func (r *run) pruneImages(ctx context.Context, all []container, keep string) error {
	listed, err := docker(ctx, "images", "--no-trunc", "--format", "{{.ID}} {{.Repository}}:{{.Tag}}", ownImages)
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(listed)) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name == keep || slices.ContainsFunc(all, func(c container) bool { return c.Image == id && (c.Name != r.Container || !c.isManaged()) }) {
			continue
		}
		if err := r.change("remove the image "+name, func() error { return command("rmi", name).do(ctx) }); err != nil {
			return err
		}
	}
	return nil
}
