package site_test

import (
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

const (
	// secret must be in no message.
	secret    = "hunter2"
	encrypted = "ENC[AES256_GCM,data:c2VjcmV0,iv:aXY=,tag:dGFn,type:str]"
)

var someDigest = "sha256:" + strings.Repeat("ab", 32)

func at(file string, line int) site.Origin {
	return site.Origin{Position: config.Position{File: file, Line: line}}
}

func parse(t testing.TB, text string) []*site.Object {
	t.Helper()
	objects, err := site.Parse([]byte(text), at("a.yaml", 0))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// pod returns one whose image is in its fifth line.
func pod(name, image string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata: {name: " + name + "}\nspec:\n  containers: [{name: c, image: " + image + "}]\n"
}

func newSite(t testing.TB, readers map[site.Type]site.Reader, remote site.Remote) (*site.Site, *site.Scope) {
	t.Helper()
	cfg, err := config.Load("")
	if err != nil {
		t.Fatal(err)
	}
	s := site.New(cfg, readers, remote)
	return s, s.Scope(t.Context(), config.Source{}, site.Checkout{})
}

func folder(name string) tree.Path { return tree.Path{Name: name} }

func result(s *site.Site) sitetest.Result { return sitetest.Result{Found: s.Found} }

// expectMessage wants text with want in it, and with neither the secret nor a raw placeholder.
func expectMessage(t testing.TB, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) || strings.Contains(text, secret) || site.IsUnknown(text) {
		t.Errorf("got %q, want %q", text, want)
	}
}

func expectError(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil {
		t.Errorf("got no error, want %q", want)
		return
	}
	expectMessage(t, err.Error(), want)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
