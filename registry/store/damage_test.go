package store_test

import (
	"bytes"
	"testing"

	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/store"
)

func TestWhatIsSentAgainReplacesWhatIsDamaged(t *testing.T) {
	t.Parallel()
	web := storetest.Chart("web", "1.0.0")
	for name, damage := range map[string]struct{ file, content string }{
		"a corrupt config":   {storetest.BlobPath(web.Config.Digest()), "spoilt"},
		"a corrupt manifest": {storetest.BlobPath(web.Digest()), "spoilt"},
		"a corrupt link":     {storetest.LayerPath("web", web.Config.Digest()), "spoilt"},
		"a lost config":      {storetest.BlobPath(web.Config.Digest()), ""},
		"a lost manifest":    {storetest.BlobPath(web.Digest()), ""},
		"a lost tag":         {storetest.TagPath("web", "1.0.0"), ""},
	} {
		for _, by := range []string{"upload", "put"} {
			t.Run(name+" by "+by, func(t *testing.T) {
				s, ctx := storetest.Open(t), t.Context()
				s.Put("web", "1.0.0", web, store.Pushed)
				s.ContentsOf("web")
				s.Spoil(damage.file, damage.content)
				s.Reread()
				if len(s.ContentsOf("web").Charts) > 0 {
					t.Error("the damaged chart is listed")
				}

				if by == "put" {
					s.Put("web", "1.0.0", web, store.Pushed)
				} else {
					upload, err := s.Uploads.Start(ctx, "web")
					must(t, err, upload.Append(bytes.NewReader(web.Config.Bytes())), upload.Commit(ctx, web.Config.Digest()))
					m, err := store.ParseManifest(web.Bytes(), "")
					must(t, err, s.PutManifest(ctx, "web", m, store.Pushed), s.Tag(ctx, "web", "1.0.0", m.Digest))
				}
				s.ExpectSound()
				size, err := s.Blobs.Size(ctx, "web", web.Config.Digest())
				if listed := s.ContentsOf("web").Versions(); err != nil || size != web.Config.Descriptor().Size || len(listed) != 1 {
					t.Errorf("the config has %d bytes (%v), and the versions are %v", size, err, listed)
				}
			})
		}
	}
}

func TestADamagedRecordOfNothingStopsNoPush(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t)
	s.Spoil(storetest.RecordPath("app", storetest.Image("a").Digest()), "{")
	s.Put("app", "1", storetest.Image("a"), store.Pushed)
	s.ExpectSound()
}
