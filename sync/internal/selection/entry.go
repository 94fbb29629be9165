package selection

import (
	"sync"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source"
)

// Entry is a chart that is wanted for its own sake, and so with its images.
type Entry struct {
	config.Chart
	Ref naming.Chart
	By  string
	// Own is the archive of the user's own chart, which is not stored.
	Own []byte
	// ByRecord lets an imported chart's record say what images it needs, in place of a render.
	// So does a synced chart's, if the entry has no position.
	ByRecord bool
	// NamedBy is the host of the remote content that names it, or "" if the user does.
	NamedBy string
	// Err says why nothing is known of its versions.
	Err error

	// Found is set if a source or another chart installs it.
	Found *source.Release

	// rehearsed is what the selection's recordings list as rehearsed, and names resolves their repositories.
	rehearsed config.Rehearsed
	names     naming.Resolver

	mu       sync.Mutex
	outputs  map[string]output   // by version
	installs map[string][]*Entry // by version
}

// output is the part of a render that the reading of the sources needs.
type output struct {
	objects    []mirror.RenderedObject
	unresolved []error
}

func entryOf(cfg *config.Config, chart config.Chart) *Entry {
	return &Entry{Chart: chart, Ref: cfg.Names().Chart(chart.Repo, chart.Name), By: chart.Position.String()}
}

// ChartName returns the entry's chart, as a session asks for it.
func (e *Entry) ChartName() mirror.ChartName {
	name := mirror.ChartName{Chart: e.Ref, NamedBy: e.NamedBy}
	if e.Found != nil {
		name.Derived = e.Found.Derived
	}
	return name
}

// Defaults returns the entry of a chart that nothing selects.
func Defaults(cfg *config.Config) *Entry {
	return &Entry{Chart: config.Chart{KubeVersion: cfg.KubeVersion, Images: config.ImagesNeeded}}
}

// Excuses reports whether the entry does without an image.
func (e *Entry) Excuses(image string) bool {
	ref, err := naming.ParseImage(image)
	return e.Images == config.ImagesNone || err == nil && e.Skips(ref)
}

func setKey[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}

// MayInstall reports whether one version has rendered objects that install other things.
func (e *Entry) MayInstall(version string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.outputs[version].objects) > 0
}

// Installs returns the entries of the charts that one version installs, once the selection has been followed.
func (e *Entry) Installs(version string) []*Entry { return e.installs[version] }
