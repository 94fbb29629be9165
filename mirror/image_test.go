package mirror_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
)

const appRepo = "up.example/app"

func imageOf(seed string) upstream.Artifact { return upstream.Image{Seed: seed}.Build() }

func request(t *testing.T, reference string) mirror.ImageRequest {
	ref, err := naming.ParseImage(reference)
	must(t, err)
	return mirror.ImageRequest{Ref: ref}
}

// syncApp asks for up.example/app:1 in a session of its own.
func syncApp(t *testing.T, site *mirrortest.Site, mode mirror.Mode) (*mirror.Image, error) {
	session := site.Upstreams().Session(mode)
	defer func() { must(t, session.Close(t.Context())) }()
	return session.Image(t.Context(), request(t, appRepo+":1"))
}

func mustSyncApp(t *testing.T, site *mirrortest.Site) *mirror.Image {
	t.Helper()
	image, err := syncApp(t, site, mirror.Fetch)
	must(t, err)
	return image
}

func TestAnImageIsFetchedOnceAndAPreviewStoresNothing(t *testing.T) {
	site := mirrortest.New(t, "")
	app := site.Up.Push("app", "1", imageOf("app"))
	size := app.Config.Descriptor().Size + app.Layers[0].Descriptor().Size
	for _, mode := range []mirror.Mode{mirror.Preview, mirror.Fetch} {
		site.ExpectTag(appRepo, "1", "")
		image, err := syncApp(t, site, mode)
		must(t, err)
		if image.Digest != app.Digest() || !image.New || image.Size != size || image.Fetched != size {
			t.Errorf("mode %d gives %+v, want %d new bytes", mode, image, size)
		}
	}
	site.ExpectTag(appRepo, "1", app.Digest())
	site.ExpectBlobs(appRepo, app)

	site.Up.ResetTraffic()
	if image := mustSyncApp(t, site); image.New || image.Fetched != 0 || site.Up.Count("/v2/*/blobs/*") > 0 {
		t.Errorf("the second sync gives %+v, after %v", image, site.Up.Requests())
	}
}

func TestAnEarlierCopyStaysWhenTheUpstreamFails(t *testing.T) {
	next := imageOf("next")
	for name, tt := range map[string]struct {
		pattern string
		fault   upstream.Fault
		want    problem.Kind
	}{
		"an outage":              {"/v2/*", mirrortest.Outage(), problem.Temporary},
		"an outage at one layer": {"*/blobs/" + next.Layers[0].Digest().String(), mirrortest.Outage(), problem.Temporary},
		"an absent layer":        {"*/blobs/" + next.Layers[0].Digest().String(), upstream.Status(http.StatusNotFound), problem.Absent},
	} {
		t.Run(name, func(t *testing.T) {
			site := mirrortest.New(t, "")
			earlier := site.Up.Push("app", "1", imageOf("earlier"))
			mustSyncApp(t, site)
			site.Up.Push("app", "1", next)
			site.Up.Script(tt.pattern, upstream.Always, tt.fault)

			image, err := syncApp(t, site, mirror.Fetch)
			if image == nil || image.Digest != earlier.Digest() || problem.KindOf(err) != tt.want {
				t.Errorf("got %+v, %v of the kind %q", image, err, problem.KindOf(err))
			}
			site.ExpectTag(appRepo, "1", earlier.Digest())
		})
	}
}

func TestAnImageThatTheUpstreamDroppedIsAWarningOnlyIfItIsStored(t *testing.T) {
	site := mirrortest.New(t, "")
	if image, err := syncApp(t, site, mirror.Fetch); image != nil || problem.KindOf(err) != problem.Absent {
		t.Errorf("with no copy it gives %+v, %v", image, err)
	}
	app := site.Up.Push("app", "1", imageOf("app"))
	mustSyncApp(t, site)
	site.Up.Untag("app", "1")

	image := mustSyncApp(t, site)
	if image.Digest != app.Digest() || len(image.Warnings) != 1 {
		t.Fatalf("got %+v", image)
	}
	expectError(t, image.Warnings[0], "image up.example/app:1: the upstream no longer has it; the stored copy stays")
}

func TestAnOutageAtASignatureIsAWarningUntilTheSignatureComes(t *testing.T) {
	app := imageOf("app")
	signature := upstream.Referrer(app, "application/example.signature", "signed")
	for name, pattern := range map[string]string{
		"its list":     "*/referrers/*",
		"its manifest": "*/manifests/" + signature.Digest().String(),
		"its layer":    "*/blobs/" + signature.Layers[0].Digest().String(),
	} {
		t.Run(name, func(t *testing.T) {
			site := mirrortest.New(t, "")
			site.Up.Push("app", "1", app)
			site.Up.Push("app", "", signature)
			expect := func(warnings, referrers int) {
				t.Helper()
				image := mustSyncApp(t, site)
				record, recordErr := site.Store().Manifests.Record(t.Context(), appRepo, app.Digest())
				stored, err := site.Store().Catalog.Referrers(t.Context(), appRepo, app.Digest())
				must(t, recordErr, err)
				if len(image.Warnings) != warnings || len(record.Warnings) != warnings || len(stored) != referrers {
					t.Fatalf("it warns of %v, records %v, and has the referrers %v", image.Warnings, record.Warnings, stored)
				}
				if warnings > 0 && !mirror.Temporary(image.Warnings[0]) {
					t.Errorf("%v is not worth another sync", image.Warnings[0])
				}
				site.ExpectTag(appRepo, "1", app.Digest())
			}
			site.Up.Script(pattern, upstream.Always, mirrortest.Outage())
			expect(1, 0)
			site.Up.ClearScript()
			expect(0, 1)
		})
	}
}

func TestAStoredLayerThatIsCutShortIsFetchedAgain(t *testing.T) {
	site := mirrortest.New(t, "")
	app := site.Up.Push("app", "1", imageOf("app"))
	mustSyncApp(t, site)
	layer := app.Layers[0].Descriptor()
	hex := layer.Digest.Encoded()
	must(t, os.Truncate(filepath.Join(site.Dir, "docker/registry/v2/blobs/sha256", hex[:2], hex, "data"), 100))
	site.Store().Reread()

	if image := mustSyncApp(t, site); image.Fetched != layer.Size {
		t.Errorf("it fetched %d bytes, want %d", image.Fetched, layer.Size)
	}
	site.ExpectBlobs(appRepo, app)
}

func TestALayerThatArrivesDamagedNamesNothing(t *testing.T) {
	site := mirrortest.New(t, "")
	app := site.Up.Push("app", "1", imageOf("app"))
	site.Up.Script("*/blobs/"+app.Layers[0].Digest().String(), upstream.Always, upstream.Corrupt())
	if image, err := syncApp(t, site, mirror.Fetch); image != nil || problem.KindOf(err) != problem.Mismatch {
		t.Errorf("got %+v, %v", image, err)
	}
	site.ExpectTag(appRepo, "1", "")
}

func TestATagFollowsTheReferenceThatHasNoDigest(t *testing.T) {
	current := imageOf("current").Digest()
	first := imageOf("first").Digest()
	second := imageOf("second").Digest()
	for name, tt := range map[string]struct {
		// Each session asks for app:1 with these digests. "" stands for the tag alone.
		sessions [][]digest.Digest
		outage   bool // of the tag, in the last session
		want     digest.Digest
	}{
		"a digest alone sets it":          {sessions: [][]digest.Digest{{first}}, want: first},
		"another digest moves it":         {sessions: [][]digest.Digest{{first}, {second}}, want: second},
		"it stays at one of its digests":  {sessions: [][]digest.Digest{{max(first, second)}, {first, second}}, want: max(first, second)},
		"the tag wins if it comes first":  {sessions: [][]digest.Digest{{"", first}}, want: current},
		"the tag wins if it comes second": {sessions: [][]digest.Digest{{first, ""}}, want: current},
		"an outage does not move it":      {sessions: [][]digest.Digest{{""}, {first, ""}}, outage: true, want: current},
	} {
		t.Run(name, func(t *testing.T) {
			site := mirrortest.New(t, "")
			site.Up.Push("app", "1", imageOf("current"))
			site.Up.Push("app", "", imageOf("first"))
			site.Up.Push("app", "", imageOf("second"))
			for i, digests := range tt.sessions {
				outage := tt.outage && i == len(tt.sessions)-1
				if outage {
					site.Up.Script("*/manifests/1", upstream.Always, mirrortest.Outage())
				}
				session := site.Upstreams().Session(mirror.Fetch)
				for _, d := range digests {
					req := request(t, appRepo+":1")
					req.Ref.Digest = d
					if _, err := session.Image(t.Context(), req); (err != nil) != (outage && d == "") {
						t.Errorf("%s gives %v", req.Ref, err)
					}
				}
				must(t, session.Close(t.Context()))
			}
			site.ExpectTag(appRepo, "1", tt.want)
		})
	}
}

func TestAnImageAtAtollsOwnAddressIsLookedForOnlyInTheStore(t *testing.T) {
	site := mirrortest.New(t, "")
	mine := push(t, site, "team/app", "1", imageOf("mine"))
	session := site.Upstreams().Session(mirror.Fetch)
	defer session.Close(t.Context())

	image, err := session.Image(t.Context(), request(t, "localhost:5000/team/app:1"))
	must(t, err)
	_, err = session.Image(t.Context(), request(t, "localhost:5000/team/app:2"))
	if image.Digest != mine.Digest || problem.KindOf(err) != problem.NotStored {
		t.Errorf("got %+v, and for another tag %v", image, err)
	}
}
