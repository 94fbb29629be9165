package naming

import (
	"regexp"
	"strings"
	"testing"
)

func TestAChartRepositoryIsNamedByItsAddress(t *testing.T) {
	for url, want := range map[string]string{
		"https://charts.jetstack.io":                       "charts.jetstack.io",
		"HTTPS://Charts.Jetstack.IO:443/index.yaml":        "charts.jetstack.io",
		"http://charts.corp:80/stable/":                    "charts.corp/stable",
		"oci://ghcr.io/k0rdent/catalog/charts":             "ghcr.io/k0rdent/catalog/charts",
		"oci://registry-1.docker.io/bitnamicharts":         "docker.io/bitnamicharts",
		"https://git.corp:8443/api/v4/projects/7/helm":     "git.corp_8443/api/v4/projects/7/helm",
		"https://user:secret@x.io/Team/Charts?sig=abc#top": "x.io/team/charts",
		"https://x.io/~me/my%20charts//a..b/_c_/../d+e":    "x.io/me/my-charts/a-b/c/d-e",
		"https://x.io/a__b/c--d/e_.f":                      "x.io/a__b/c--d/e-f",
		"azure+https://account.blob.example/charts":        "account.blob.example/charts",
		"http://[::1]:8080":                                "0000.0000.0000.0000.0000.0000.0000.0001_8080",
	} {
		repo, err := ParseChartRepo(url)
		if err != nil || repo.Name() != want {
			t.Errorf("%s is named %q (%v), want %q", url, repo.Name(), err, want)
		}
		if shown := repo.String(); strings.Contains(shown, "secret") || strings.Contains(shown, "sig=") {
			t.Errorf("%s is shown as %s", url, shown)
		}
	}
}

func TestTheIndexIsAskedForAsTheRepositoryIsWritten(t *testing.T) {
	for url, want := range map[string]string{
		"https://x.io":                           "/index.yaml",
		"https://x.io/Team/?sig=a%2B":            "/Team/index.yaml?sig=a%2B",
		"https://x.io/projects/a%2Fb/index.yaml": "/projects/a%2Fb/index.yaml",
	} {
		repo, _ := ParseChartRepo(url)
		if index := repo.IndexURL(); index.RequestURI() != want || index.Path[0] != '/' {
			t.Errorf("the index of %s is at %#v", url, index)
		}
	}
}

func TestWhatIsNoChartRepositoryIsRefusedWithoutBeingRepeated(t *testing.T) {
	for _, url := range []string{"", "stable", "charts.example/secret", "file://../secret", "https://", "https://u:secret@/x", "https://api/secret", "https://x.io/" + strings.Repeat("secret/", 50)} {
		if repo, err := ParseChartRepo(url); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gives %q, %v", url, repo.Name(), err)
		}
	}
}

func TestAnImageIsReadAsARuntimeReadsIt(t *testing.T) {
	sum := "@sha256:" + strings.Repeat("a", 64)
	for ref, want := range map[string][2]string{
		"nginx":                          {"docker.io/library/nginx:latest", "docker.io/library/nginx"},
		"registry-1.docker.io/nginx:1":   {"docker.io/library/nginx:1", "docker.io/library/nginx"},
		"bitnami/redis" + sum:            {"docker.io/bitnami/redis" + sum, "docker.io/bitnami/redis"},
		"Quay.IO:443/a/b:v1" + sum:       {"quay.io/a/b:v1" + sum, "quay.io/a/b"},
		"git.corp:8443/team/app:1":       {"git.corp:8443/team/app:1", "git.corp_8443/team/app"},
		"harbor:443/app:1":               {"harbor:443/app:1", "harbor/app"},
		"localhost/app:1":                {"localhost/app:1", "localhost/app"},
		"registry.k8s.io/pause:3.10_x-1": {"registry.k8s.io/pause:3.10_x-1", "registry.k8s.io/pause"},
	} {
		image, err := ParseImage(ref)
		if got := [2]string{image.String(), image.Name()}; err != nil || got != want {
			t.Errorf("%s gives %q (%v), want %q", ref, got, err, want)
		}
	}
	for _, ref := range []string{"", "Nginx", "MyOrg/app", "nginx:", "a b", "https://docker.io/nginx", "nginx@sha256:short", "v2:443/app"} {
		if image, err := ParseImage(ref); err == nil {
			t.Errorf("%q gives %s", ref, image)
		}
	}
}

func FuzzChartRepo(f *testing.F) {
	f.Add("https://u:p@Git.Corp:8443/a%20b/index.yaml?x=1", "My_Chart")
	f.Add("oci://[::1]:443/x", "..")
	f.Fuzz(func(t *testing.T, url, chart string) {
		if segment := Segment(chart); segment != Segment(segment) || segment != "" && len(segment) <= maxLength && !Valid(segment) || strings.Contains(segment, "/") {
			t.Fatalf("%q gives the segment %q", chart, segment)
		}
		repo, err := ParseChartRepo(url)
		if err != nil {
			return
		}
		// Records and locks hold String, which must lead to the same name.
		again, err := ParseChartRepo(repo.String())
		if !Valid(repo.Name()) || Reserved(repo.Name()) || err != nil || again.Name() != repo.Name() || First(repo.Name()) != HostSegment(repo.Host()) {
			t.Fatalf("%q is named %q and shown as %q, which is named %q (%v)", url, repo.Name(), repo, again.Name(), err)
		}
	})
}

func FuzzImage(f *testing.F) {
	f.Add("A/b")
	f.Add("Index.Docker.IO:443/nginx:1@sha256:" + strings.Repeat("a", 64))
	f.Fuzz(func(t *testing.T, ref string) {
		image, err := ParseImage(ref)
		if err != nil {
			return
		}
		if again, err := ParseImage(image.String()); err != nil || again != image || !Valid(image.Name()) || Reserved(image.Name()) {
			t.Fatalf("%q gives %#v, and that gives %#v (%v)", ref, image, again, err)
		}
	})
}

func TestOnlyATagWithAWholeDigestHasASubject(t *testing.T) {
	hex := strings.Repeat("0a", 32)
	for tag, want := range map[string]string{
		"sha256-" + hex:          "sha256:" + hex,
		"sha256-" + hex + ".sig": "sha256:" + hex,
		"sha256-" + hex[:12]:     "",
		"sha256-tools":           "",
		"v1-sha256-" + hex:       "",
	} {
		if got := SubjectOf(tag); string(got) != want || AttachmentTag(tag) != (want != "") {
			t.Errorf("%s has the subject %q, want %q", tag, got, want)
		}
	}
}

func FuzzATagIsValidAsTheSpecSays(f *testing.F) {
	pattern := regexp.MustCompile(`^[a-zA-Z0-9_][a-zA-Z0-9._-]{0,127}$`)
	for _, seed := range []string{"", "_A.z-9", ".a", "-a", "a/b", "a\n", "é", strings.Repeat("a", 128), strings.Repeat("a", 129)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, tag string) {
		if ValidTag(tag) != pattern.MatchString(tag) {
			t.Errorf("the two disagree on %q", tag)
		}
	})
}
