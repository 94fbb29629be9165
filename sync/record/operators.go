package record

import (
	"time"

	"github.com/atoll/atoll/sync/source"
)

// addRehearsedOperators lists the images of each operator in plain manifests that the rehearsal has started.
func (g *gathering) addRehearsedOperators(operators []source.Operator) {
	for _, operator := range operators {
		var pulled []Entry
		for _, image := range operator.Images {
			if last := g.lastPull(image); !last.IsZero() {
				pulled = append(pulled, Entry{Image: image, Pulled: last})
			}
		}
		if len(pulled) < len(operator.Images) { // a sidecar alone may be another's
			continue
		}
		for _, e := range pulled {
			g.add(rehearsedKey, e)
		}
	}
}

func (g *gathering) lastPull(image string) time.Time {
	names := g.mirror.Config().Names()
	ref, _ := names.Rendered(image) // what is no reference matches no pull
	return g.pulled[imageName(names.Repository(ref), ref.Reference())]
}
