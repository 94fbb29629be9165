package release

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	. "github.com/atoll/atoll/e2e/harness"
)

// A .served file says what a release served, in lines of three words:
//
//	chart  REPO:TAG DIGEST   Helm pulls an archive with this digest
//	image  REPO:TAG DIGEST   crane pulls an image with this digest
//	bytes  URL      DIGEST   a GET has this digest
//	lists  URL      TEXT     a GET holds this text
//	origin URL      ORIGIN   the JSON API says that it came this way
//	needs  URL      NEEDER   the JSON API says that this needs it

// The addresses in every release's config. Clients reach the first with Atoll as their proxy.
const (
	address      = "atoll.example:5000"
	otherAddress = "inside.example:5000"
)

// get takes a URL with no scheme.
func get(a *Atoll, url string) Response {
	host, route, _ := strings.Cut(url, "/")
	return a.Do(http.MethodGet, "/"+route, "", "Host: "+host)
}

// survey notes what a daemon serves.
type survey struct {
	*Atoll
	t     *testing.T
	lines map[string]bool
}

// served returns the .served file for all that a holds. Each of views is a prefix of
// its charts' names: "" for the rewritten copies, or "original/".
func served(t *testing.T, a *Atoll, views ...string) []byte {
	t.Helper()
	s := survey{a, t, map[string]bool{}}
	for line := range strings.Lines(a.Run("inventory")) {
		words := strings.Fields(line)
		if len(words) == 4 && words[0] == "file" {
			_, name, _ := strings.Cut(words[1], "://")
			s.bytes(address + "/" + name)
		}
		if len(words) != 4 || words[0] != "chart" && words[0] != "image" {
			continue
		}
		repo, tag, _ := strings.Cut(words[1], ":")
		if words[0] == "image" {
			s.image(repo, tag, words[2])
			continue
		}
		s.origin("charts/" + repo + "?version=" + tag)
		for _, view := range views {
			if view == "" || strings.Contains(repo, ".") { // only an upstream's charts have an original
				s.chart(view+repo, tag)
			}
		}
	}
	return []byte(strings.Join(slices.Sorted(maps.Keys(s.lines)), "\n") + "\n")
}

func (s survey) note(kind, subject string, value any) {
	s.lines[fmt.Sprint(kind, " ", subject, " ", value)] = true
}

func (s survey) bytes(url string) digest.Digest {
	s.t.Helper()
	response := get(s.Atoll, url)
	if response.Status != http.StatusOK {
		s.t.Fatalf("%s: %d %s", url, response.Status, response.Body)
	}
	s.note("bytes", url, digest.FromString(response.Body))
	return digest.FromString(response.Body)
}

func (s survey) listing(url, text string) {
	if strings.Contains(get(s.Atoll, url).Body, text) {
		s.note("lists", url, text)
	}
}

func originAt(t *testing.T, a *Atoll, url string) string {
	t.Helper()
	return Decode[struct{ Origin string }](t, get(a, url).Body).Origin
}

// neededBy returns the charts and bundles that need something, a word for each.
func neededBy(t *testing.T, a *Atoll, url string) (needers []string) {
	t.Helper()
	type needer struct{ Bundle, Chart, Version string }
	for _, n := range Decode[struct{ NeededBy struct{ Items []needer } }](t, get(a, url).Body).NeededBy.Items {
		if word := strings.Join(strings.Fields(fmt.Sprintln(n.Bundle, n.Chart, n.Version)), ","); word != "" {
			needers = append(needers, word)
		}
	}
	return needers
}

func (s survey) origin(query string) {
	url := address + "/api/v1/" + query
	s.note("origin", url, originAt(s.t, s.Atoll, url))
	for _, needer := range neededBy(s.t, s.Atoll, url) {
		s.note("needs", url, needer)
	}
}

func (s survey) chart(repo, version string) {
	dir, file := "/"+path.Dir(repo)+"/", path.Base(repo)+"-"+version+".tgz"
	s.note("chart", repo+":"+version, s.bytes(address+dir+file))
	s.bytes(otherAddress + dir + file)
	s.bytes(address + "/v2/" + repo + "/manifests/" + version)
	s.listing(address+dir+"index.yaml", file)
	s.listing(address+"/v2/"+repo+"/tags/list", `"`+version+`"`)
	if s.Has(dir + file + ".prov") {
		s.bytes(address + dir + file + ".prov")
	}
}

func (s survey) image(repo, tag, subject string) {
	if tag == "" {
		s.bytes(address + "/v2/" + repo + "/manifests/" + subject)
	} else {
		s.note("image", repo+":"+tag, subject)
		s.listing(address+"/v2/"+repo+"/tags/list", `"`+tag+`"`)
	}
	s.origin("images/" + repo + "?digest=" + subject)
	referrers := address + "/v2/" + repo + "/referrers/" + subject
	for _, referrer := range Decode[ocispec.Index](s.t, get(s.Atoll, referrers).Body).Manifests {
		s.note("lists", referrers, referrer.Digest)
		s.bytes(address + "/v2/" + repo + "/manifests/" + referrer.Digest.String())
	}
}

// expectServed checks each line of a .served file against a running daemon.
func expectServed(t *testing.T, a *Atoll, file string) {
	t.Helper()
	helm, crane := helmVia(t, a, "helm4"), NewClient(t, "crane")
	for line := range strings.Lines(string(a.Read(file))) {
		var kind, subject, want, got string
		_, err := fmt.Sscan(line, &kind, &subject, &want)
		must(t, err)
		switch repo, tag, _ := strings.Cut(subject, ":"); kind {
		case "chart":
			helm.Run("pull", "oci://"+address+"/"+repo, "--version", tag, "--plain-http")
			got = digest.FromBytes(helm.Read(path.Base(repo) + "-" + tag + ".tgz")).String()
		case "image":
			got = strings.TrimSpace(crane.Run("digest", a.Host+"/"+subject))
			crane.Run("pull", "--platform", "linux/amd64", a.Host+"/"+repo+"@"+want, "pulled.tar")
		case "bytes":
			got = digest.FromString(get(a, subject).Body).String()
		case "lists":
			if got = get(a, subject).Body; strings.Contains(got, want) {
				continue
			}
		case "needs":
			needers := neededBy(t, a, subject)
			if slices.Contains(needers, want) {
				continue
			}
			got = fmt.Sprint(needers)
		case "origin":
			got = originAt(t, a, subject)
		}
		if got != want {
			t.Errorf("%s: %s %s is now %s, and was %s", file, kind, subject, got, want)
		}
	}
}

func helmVia(t *testing.T, a *Atoll, name string) *Client {
	t.Helper()
	helm := NewClient(t, name)
	helm.Env = []string{"HTTP_PROXY=" + a.URL("")}
	return helm
}

// expectRebuilt has Helm fetch the dependencies of the chart shop from Atoll alone.
func expectRebuilt(t *testing.T, a *Atoll) {
	t.Helper()
	helm := helmVia(t, a, "helm3")
	helm.Run("pull", "--untar", "shop", "--version", "1.0.0", "--repo", "http://"+address+"/charts.example/stable")
	must(t, os.RemoveAll(filepath.Join(helm.Dir, "shop", "charts")))
	helm.Run(Args("dependency build shop --plain-http")...)
	Contains(t, helm.Run("template", "shop"), "registry.example/shop:stable", "registry.example/db:1")
}
