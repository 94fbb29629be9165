package registry_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/store"
)

// A registry takes pushes under names of its own, and none under an upstream's.
func ExampleNewHandler() {
	cfg, err := config.Load("") // the defaults
	check(err)
	cfg.Data, err = os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(cfg.Data)
	s, err := store.Open(context.Background(), cfg)
	check(err)
	defer s.Close()

	server := httptest.NewServer(registry.NewHandler(s, cfg, registry.Options{}))
	defer server.Close()

	for _, name := range []string{"team/app", "docker.io/library/nginx"} {
		url := fmt.Sprintf("%s/v2/%s/blobs/uploads/?digest=%s", server.URL, name, digest.FromString("layer"))
		response, err := http.Post(url, "application/octet-stream", strings.NewReader("layer"))
		check(err)
		response.Body.Close()
		fmt.Println(name, response.Status)
	}
	// Output:
	// team/app 201 Created
	// docker.io/library/nginx 403 Forbidden
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
