package mirror_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
)

// unsignedSite has the images app0:1, app1:1 and so on, each in a repository of its own.
type unsignedSite struct {
	*mirrortest.Site
	t      *testing.T
	images []upstream.Artifact
}

const unsignedImages = 6

func newUnsignedSite(t *testing.T) *unsignedSite {
	s := &unsignedSite{Site: mirrortest.New(t, ""), t: t}
	for i := range unsignedImages {
		s.images = append(s.images, s.Up.Push(fmt.Sprint("app", i), "1", imageOf(fmt.Sprint(i))))
	}
	return s
}

// sync takes the images in order, and returns the number of warnings.
func (s *unsignedSite) sync() (warnings int) {
	s.t.Helper()
	s.Up.ResetTraffic()
	session := s.Upstreams().Session(mirror.Fetch)
	session.RememberLookups(false)
	for i := range s.images {
		image, err := session.Image(s.t.Context(), request(s.t, fmt.Sprint(appRepo, i, ":1")))
		must(s.t, err)
		warnings += len(image.Warnings)
	}
	warnings += len(session.SkippedLookups(s.t.Context()))
	must(s.t, session.Close(s.t.Context()))
	return warnings
}

func (s *unsignedSite) expectRequests(pattern string, want int) {
	s.t.Helper()
	if got := s.Up.Matching(pattern); len(got) != want {
		s.t.Errorf("the upstream had %v, want %d of %s", got, want, pattern)
	}
}

func (s *unsignedSite) attach(i int) {
	s.Up.Push(fmt.Sprint("app", i), "", upstream.Referrer(s.images[i], "application/example.signature", "signed"))
}

func (s *unsignedSite) hasReferrer(i int) bool {
	referrers, err := s.Store().Catalog.Referrers(s.t.Context(), fmt.Sprint(appRepo, i), s.images[i].Digest())
	must(s.t, err)
	return len(referrers) == 1
}

func TestATagListStandsForTheLookupsOfUnchangedImages(t *testing.T) {
	s := newUnsignedSite(t)
	s.sync()
	s.expectRequests("/v2/*/sha256-*", 3*unsignedImages)
	s.expectRequests("*/referrers/*", unsignedImages)
	s.expectRequests("*/tags/list", 0)

	s.sync()
	s.expectRequests("/v2/*/sha256-*", 0)
	s.expectRequests("*/referrers/*", 2)
	s.expectRequests("*/tags/list", unsignedImages)

	tag := s.images[4].ReferrersTag() + ".att"
	attestation := s.Up.Push("app4", tag, imageOf("attestation"))
	s.sync()
	s.ExpectTag(appRepo+"4", tag, attestation.Digest())

	s.sync()
	s.expectRequests("/v2/*.att", unsignedImages+1) // and the attestation's own
	s.expectRequests("/v2/*.sig", 0)
}

func TestATagListShowsTheFirstFallbackTagOfAHostThatHasAllOfCosigns(t *testing.T) {
	s := newUnsignedSite(t)
	s.Up.Script("*/referrers/*", upstream.Always, upstream.Status(http.StatusNotFound))
	for _, suffix := range []string{".sig", ".att", ".sbom"} {
		s.Up.Push("app0", s.images[0].ReferrersTag()+suffix, imageOf(suffix))
	}
	s.sync()
	const unsampled = unsignedImages - 1
	referrer := upstream.Referrer(s.images[unsampled], "application/example.signature", "signed")
	s.Up.Push(fmt.Sprint("app", unsampled), s.images[unsampled].ReferrersTag(), upstream.Index(referrer))
	s.sync()
	if !s.hasReferrer(unsampled) {
		t.Error("the referrer under the fallback tag was not found")
	}
}

func TestTheSamplesComeToEveryImage(t *testing.T) {
	for signed := range unsignedImages {
		s := newUnsignedSite(t)
		s.sync()
		s.attach(signed)
		for range unsignedImages / 2 {
			s.sync()
		}
		if !s.hasReferrer(signed) {
			t.Errorf("the referrer of image %d was not found", signed)
		}
	}
}

func TestAChangedImageGetsEveryLookupAndWhatItShowsIsAskedOfAllInTheSameSync(t *testing.T) {
	s := newUnsignedSite(t)
	s.sync()
	const last = unsignedImages - 1
	s.images[last] = s.Up.Push(fmt.Sprint("app", last), "1", imageOf("next"))
	s.attach(last)
	s.attach(3)
	if warnings := s.sync(); warnings > 0 || !s.hasReferrer(last) || !s.hasReferrer(3) {
		t.Errorf("with %d warnings, the changed image has its referrer: %v, and the other: %v", warnings, s.hasReferrer(last), s.hasReferrer(3))
	}
	s.ExpectTag(appRepo+"3", "1", s.images[3].Digest())
}

func TestALookupThatFailedIsNotRememberedAsAbsent(t *testing.T) {
	for name, fault := range map[string]upstream.Fault{"outage": mirrortest.Outage(), "refusal": upstream.Status(http.StatusForbidden)} {
		for _, pattern := range []string{"/v2/app3/referrers/*", "/v2/app3/*.sbom"} {
			t.Run(name+" at "+pattern, func(t *testing.T) {
				s := newUnsignedSite(t)
				s.Up.Script(pattern, upstream.Always, fault)
				s.sync()
				s.Up.ClearScript()
				s.sync()
				s.expectRequests("/v2/app3/*/sha256*", 4)
				s.expectRequests("/v2/app4/*/sha256*", 0)
			})
		}
	}
}

func TestARefusalUndoesWhatWasRemembered(t *testing.T) {
	s := newUnsignedSite(t)
	s.sync()
	s.Up.Script("/v2/app0/referrers/*", upstream.Always, upstream.Status(http.StatusForbidden))
	s.sync()
	s.Up.ClearScript()
	s.sync()
	s.expectRequests("/v2/app0/*/sha256*", 4)
}

func TestAWarningStaysUntilItsLookupIsAnswered(t *testing.T) {
	s := newUnsignedSite(t)
	s.sync()
	s.Up.Script("/v2/app0/referrers/*", upstream.Always, mirrortest.Outage())
	for turn := range 2 { // only in the first is the image sampled
		if warnings := s.sync(); warnings != 1 {
			t.Errorf("sync %d has %d warnings", turn, warnings)
		}
	}
}

func TestWithNoTagListTheLookupsAreMadeOrSampled(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*upstream.Server)
		asked   int
	}{
		"an outage": {func(up *upstream.Server) { up.Script("*/tags/list", upstream.Always, mirrortest.Outage()) }, unsignedImages},
		"no such route": {func(up *upstream.Server) {
			up.Script("*/tags/list", upstream.Always, upstream.Status(http.StatusNotFound))
		}, 2},
		"too many pages": {func(up *upstream.Server) {
			up.SetPageSize(1)
			for i := range unsignedImages {
				up.Push(fmt.Sprint("app", i), "2", imageOf("other"))
			}
		}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := newUnsignedSite(t)
			s.sync()
			c.prepare(s.Up)
			if warnings := s.sync(); warnings > 0 {
				t.Errorf("it has %d warnings", warnings)
			}
			s.expectRequests("/v2/*.sig", c.asked)
			s.expectRequests("*/tags/list", unsignedImages)
		})
	}
}

func TestADamagedCacheOfLookupsOnlyCostsLookups(t *testing.T) {
	s := newUnsignedSite(t)
	s.sync()
	files, err := filepath.Glob(filepath.Join(s.Dir, "atoll/cache/lookups/*"))
	if err != nil || len(files) != 1 {
		t.Fatalf("the cache has %v: %v", files, err)
	}
	content, err := os.ReadFile(files[0])
	must(t, err, os.WriteFile(files[0], content[:len(content)-1], 0o600))
	s.sync()
	s.expectRequests("*/referrers/*", unsignedImages)
}
