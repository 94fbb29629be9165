package sync

import (
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
)

// listHosts lets the hosts that the user's own files name be private, as the config's may.
func (p *pass) listHosts(round selection.Round) {
	for _, e := range round.Charts {
		if e.NamedBy == "" && e.Found != nil && e.Own == nil {
			p.session.ListHost(e.Repo.Host())
		}
	}
	for _, image := range round.Images {
		if image.NamedBy == "" {
			p.session.ListHost(image.Ref.Host)
		}
	}
}

// listImageHosts is listHosts for the images of the user's own chart, and for those whose
// host the user's source spells in a release's values or overlays.
func (p *pass) listImageHosts(e *selection.Entry, images []store.NeededImage) {
	if e.NamedBy != "" || e.Found == nil {
		return
	}
	texts := slices.Concat(e.Values, e.Rendering().Overlays)
	hosts := map[string]bool{}
	for _, image := range images {
		host, _, _ := strings.Cut(image.Image, "/")
		hosts[host] = true
	}
	for host := range hosts {
		spelled := regexp.MustCompile(`(^|[^\w.:-])` + regexp.QuoteMeta(host) + `($|[^\w.:-])`)
		if e.Own != nil || slices.ContainsFunc(texts, spelled.Match) {
			p.session.ListHost(host)
		}
	}
}
