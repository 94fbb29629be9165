package mirror

import (
	"maps"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/store"
)

const (
	// lookupLifetime is short of a day, so that a daily sync skips nothing.
	lookupLifetime = 20 * time.Hour
	// sampledImages of each host ask the referrers API in each sync, since no tag list shows what that has.
	sampledImages = 2
)

// savedLookups is what the syncs have learnt of one host. Losing it only costs lookups.
type savedLookups struct {
	// Schemes are those in which the host has had an attachment.
	Schemes []attachmentScheme `json:"forms"`
	// Asked says when each image last had every lookup answered.
	Asked askedTimes `json:"asked"`
	// NextSample is where the next sync's sample begins, among those images in order.
	NextSample int `json:"nextSample"`
}

// askedTimes holds Unix times, by repository and digest.
type askedTimes map[string]map[digest.Digest]int64

func (a askedTimes) set(repo string, top digest.Digest, at int64) {
	if a[repo] == nil {
		a[repo] = map[digest.Digest]int64{}
	}
	a[repo][top] = max(a[repo][top], at)
}

// expire also drops the times that a wrong clock has put in the future.
func (a askedTimes) expire(now time.Time) {
	for repo, images := range a {
		maps.DeleteFunc(images, func(_ digest.Digest, at int64) bool {
			age := now.Sub(time.Unix(at, 0))
			return age < 0 || age >= lookupLifetime
		})
		if len(images) == 0 {
			delete(a, repo)
		}
	}
}

// sample returns the images whose turn it is, from the one at first on, and where the next turn begins.
func (a askedTimes) sample(first int) (sample []store.Ref, next int) {
	var all []store.Ref
	for repo, images := range a {
		for top := range images {
			all = append(all, store.Ref{Repo: repo, Digest: top})
		}
	}
	slices.SortFunc(all, store.Ref.Compare)
	next = max(first, 0)
	for range min(sampledImages, len(all)) {
		next %= len(all)
		sample = append(sample, all[next])
		next++
	}
	return sample, next
}
