package upstream_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/atoll/atoll/config"
	scripted "github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

func TestAnImageArrivesWholeFromAnUpstreamWithManyFaults(t *testing.T) {
	up := scripted.StartMutualTLS(t)
	up.RequireBearer("robot", "old")
	up.SetPageSize(1)
	image := up.Push("team/app", "v1", scripted.Image{Seed: "app", Layers: 40}.Build())
	up.Push("team/app", "v2", image)
	signature := up.Push("team/app", "", scripted.Referrer(image, "application/x-sig", "signed"))

	settings := config.Upstream{CAFile: up.CAFile(), Credentials: config.Credentials{Username: "robot", Password: config.Secret{File: tempFile(t, "old")}}}
	settings.CertFile, settings.KeyFile = up.ClientCertFiles()
	repo := newPool(t, upstream.Options{Upstreams: map[string]config.Upstream{up.Host(): settings}}).Repository(up.Host(), "team/app", configured)

	up.Script("GET /v2/*/blobs/*", 3, scripted.Status(503))
	up.Script("GET /v2/*/blobs/*", 20, scripted.Cut(100))
	up.Script("GET /v2/*/blobs/*", 1, scripted.Do(func() {
		write(t, settings.Credentials.Password.File, "new")
		up.SetPassword("new")
		up.ExpireTokens()
	}))

	desc, err := repo.Resolve(t.Context(), "v1")
	wants(t, image.Digest().String())(desc.Digest.String(), err)
	var group errgroup.Group
	for _, blob := range image.Blobs() {
		group.Go(func() error {
			got, err := readBlob(t, repo, string(blob.Bytes()))
			if err == nil && got != string(blob.Bytes()) {
				return fmt.Errorf("blob %s differs", blob.Digest())
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	tags, err := repo.Tags(t.Context())
	wants(t, "v1 v2")(strings.Join(tags, " "), err)
	referrers, err := repo.Referrers(t.Context(), image.Digest())
	if err != nil || len(referrers) != 1 || referrers[0].Digest != signature.Digest() {
		t.Errorf("got referrers %v, %v", referrers, err)
	}
	count(t, "requests for a token (one with the old password)", up.Count("/token"), 3)
}
