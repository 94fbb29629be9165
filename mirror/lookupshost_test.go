package mirror

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/mirror/internal/filecache"
	"github.com/atoll/atoll/registry/parallel"
)

func TestAnImageSkipsLookupsForLessThanADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := filecache.Dir[savedLookups](t.TempDir())
		image, ahead := digest.FromString("image"), digest.FromString("under a wrong clock")
		first := loadHostLookups(cache, "host", false)
		first.noteAsked("app", image)
		first.asked.set("app", ahead, time.Now().AddDate(1, 0, 0).Unix())
		first.save()

		time.Sleep(20*time.Hour - time.Second)
		later := loadHostLookups(cache, "host", false)
		if !later.isFresh("app", image) || later.isFresh("app", ahead) || later.isFresh("other", image) {
			t.Errorf("these are fresh: %v", later.fresh)
		}
		later.save()

		time.Sleep(time.Second)
		if last := loadHostLookups(cache, "host", false); len(last.fresh) > 0 {
			t.Errorf("these are still fresh: %v", last.fresh)
		}
	})
}

func TestSessionsThatLearnAtTheSameTimeLoseNoScheme(t *testing.T) {
	cache := filecache.Dir[savedLookups](t.TempDir())
	for round := range 20 {
		host := fmt.Sprint("host", round)
		parallel.Each(len(allSchemes), allSchemes, func(f attachmentScheme) { loadHostLookups(cache, host, false).learn(f) })
		if next := loadHostLookups(cache, host, false); len(next.schemes) != len(allSchemes) {
			t.Fatalf("the host has had %q, want %q", next.schemes, allSchemes)
		}
	}
}

func TestASessionKeepsTheSchemesThatAnotherHasLearntBesideIt(t *testing.T) {
	cache := filecache.Dir[savedLookups](t.TempDir())
	slow := loadHostLookups(cache, "host", false)
	loadHostLookups(cache, "host", false).learn(".sig")
	slow.save()
	if next := loadHostLookups(cache, "host", false); !next.has(".sig") || next.has(".att") {
		t.Errorf("the host has had %q", next.schemes)
	}
}
