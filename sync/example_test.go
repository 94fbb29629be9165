package sync_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
)

const exampleConfig = `
charts:
  - {repo: "https://charts.example.com", name: shop, images: none}
upstreams:
  charts.example.com: {url: %q}
`

// A sync stores what the config selects, and a verification needs no upstream.
func Example() {
	ctx, upstream := context.Background(), chartRepository()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "atoll.yaml")
	check(os.WriteFile(file, fmt.Appendf(nil, exampleConfig, upstream.URL), 0o644))

	cfg, err := config.Load(file)
	check(err)
	s, err := store.Open(ctx, cfg)
	check(err)
	defer s.Close()
	m := mirror.New(s, cfg, mirror.Options{})
	defer m.Close()

	report, err := sync.Run(ctx, m, sync.Options{})
	check(err)
	for _, chart := range report.Charts {
		fmt.Println("stored", chart.Stored, chart.Version)
	}

	upstream.Close()
	report, err = sync.Verify(ctx, m, sync.Target{})
	check(err)
	fmt.Println("missing:", report.Failures)
	// Output:
	// stored charts.example.com/shop 1.0.0
	// missing: []
}

// chartRepository stands in for an upstream.
func chartRepository() *httptest.Server {
	archive, err := mirror.ReadChart("../mirror/testdata/shop")
	check(err)
	return httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"index.yaml":     {Data: []byte("apiVersion: v1\nentries:\n  shop:\n    - {name: shop, version: 1.0.0, urls: [shop-1.0.0.tgz]}\n")},
		"shop-1.0.0.tgz": {Data: archive},
	}))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
