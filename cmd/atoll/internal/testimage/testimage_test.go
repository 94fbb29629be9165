package testimage

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func TestEachArchitectureGetsAValidImage(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/v2/{$}", func(http.ResponseWriter, *http.Request) {})
	mux.Handle(Path, Handler())
	server := httptest.NewServer(mux)
	defer server.Close()
	reference, err := name.ParseReference(server.Listener.Addr().String() + "/" + Name)
	if err != nil {
		t.Fatal(err)
	}
	for _, architecture := range architectures {
		image, err := remote.Image(reference, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture}))
		if err != nil {
			t.Fatal(err)
		}
		if err := validate.Image(image, validate.Fast); err != nil {
			t.Errorf("%s: %v", architecture, err)
		}
	}
}

func TestOnlyReadsOfTheImageAreAnswered(t *testing.T) {
	const elsewhere = 0
	for _, c := range []struct {
		method, path string
		want         int
	}{
		{http.MethodHead, Path, http.StatusOK},
		{http.MethodGet, Path + "manifests/2", http.StatusNotFound},
		{http.MethodPut, Path + "manifests/1", elsewhere},
		{http.MethodGet, "/v2/app/manifests/1", elsewhere},
	} {
		answer, request := httptest.NewRecorder(), httptest.NewRequest(c.method, c.path, nil)
		if Asked(request) {
			Handler().ServeHTTP(answer, request)
		} else {
			answer.Code = elsewhere
		}
		if answer.Code != c.want {
			t.Errorf("%s %s gives %d, want %d", c.method, c.path, answer.Code, c.want)
		}
	}
}
