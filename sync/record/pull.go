package record

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
)

// addPull gives a pull its entry, unless it is selected or has no upstream.
func (g *gathering) addPull(ctx context.Context, pull store.NamedPull) error {
	name := imageName(pull.Repo, pull.Reference)
	if _, wasServed := g.pulled[name]; wasServed && pull.Outcome != store.Served {
		return nil
	}
	g.notePulled(name, pull)
	contents, err := g.mirror.Store().Contents(ctx, pull.Repo)
	if err != nil {
		return err
	}
	if own, err := g.isOwn(ctx, pull); own || err != nil {
		return err
	}
	chart := storedChart(contents, pull)
	isVersion := naming.IsDigest(pull.Reference) || naming.AnyVersion(pull.Reference)
	switch {
	case chart != nil:
		g.addStoredChart(pull, chart)
	case isVersion && (pull.Chart || pull.Outcome != store.Served && len(contents.Charts) > 0):
		g.addAskedChart(pull)
	default:
		g.addImage(pull)
	}
	if chart != nil && !isVersion { // a chart's entry does not bring a tag such as latest
		g.addImage(pull)
	}
	return nil
}

func (g *gathering) notePulled(name string, pull store.NamedPull) {
	if pull.Time.After(g.pulled[name]) {
		g.pulled[name] = pull.Time
	}
}

// isOwn reports whether a name was pushed or imported, and so needs no upstream.
func (g *gathering) isOwn(ctx context.Context, pull store.NamedPull) (bool, error) {
	s := g.mirror.Store()
	d, err := s.Catalog.Resolve(ctx, pull.Repo, pull.Reference)
	if store.Lost(err) {
		return g.wasPushedSince(ctx, pull)
	} else if err != nil {
		return false, err
	}
	record, err := s.Manifests.Record(ctx, pull.Repo, d)
	if errors.Is(err, store.ErrDamaged) {
		return false, nil
	}
	return !record.Origin.Mirrored(), err
}

// wasPushedSince is for the HEAD before a first push, which is taken for one of the default upstream.
func (g *gathering) wasPushedSince(ctx context.Context, pull store.NamedPull) (bool, error) {
	host := g.mirror.Config().DefaultUpstream
	bare, isUnder := strings.CutPrefix(pull.Repo, naming.HostSegment(host)+"/")
	if host == "" || !isUnder || pull.Outcome == store.Served {
		return false, nil
	}
	_, err := g.mirror.Store().Catalog.Resolve(ctx, strings.TrimPrefix(bare, "library/"), pull.Reference)
	if store.Lost(err) {
		return false, nil
	}
	return err == nil, err
}

// storedChart returns the chart that a client got or would get now, be it as a rewritten copy, or nil.
func storedChart(contents *store.Contents, pull store.NamedPull) *store.Chart {
	if chart := contents.Chart(naming.Version(pull.Reference)); chart != nil {
		return chart
	}
	d := cmp.Or(pull.Digest, digest.Digest(pull.Reference))
	for _, chart := range contents.AllCharts() {
		if chart.Manifest == d || slices.Contains(chart.Record.Variants(), d) {
			return chart
		}
	}
	return nil
}

func (g *gathering) addStoredChart(pull store.NamedPull, chart *store.Chart) {
	version := chart.Metadata.Version
	g.notePulled(chartName(pull.Repo, version), pull)
	e := Entry{Name: path.Base(pull.Repo), Versions: version, Pulled: pull.Time}
	switch {
	case g.selected[chartName(pull.Repo, version)], g.selected[imageName(pull.Repo, pull.Reference)]:
	case !chart.Record.Origin.Mirrored():
	case chart.Record.VendoredFallback():
		g.warn(problem.New("", "it is left out, since its upstream lacks it; it comes with %s", chart.Record.Chart.VendoredIn).About("chart " + e.Name + " " + version))
	case !chart.Record.FromUpstream(): // it was fetched as any artifact
		g.addImage(pull)
	default:
		e.Repo = chart.Record.Chart.Repository
		if !strings.HasPrefix(e.Repo, "oci://") {
			e.Name = naming.Listed(chart.Metadata.Name, e.Name)
		}
		g.add(chartsKey, e)
	}
}

// addAskedChart is for a chart that the store does not have as a version.
func (g *gathering) addAskedChart(pull store.NamedPull) {
	repo, isGuess, err := g.repos.of(pull)
	if err != nil {
		g.warnOfName(pull, err)
		return
	}
	e := Entry{Repo: repo.String(), Name: path.Base(pull.Repo), Pulled: pull.Time}
	if naming.IsDigest(pull.Reference) {
		e.Digest = digest.Digest(pull.Reference)
	} else {
		e.Versions = naming.Version(pull.Reference)
		g.notePulled(chartName(pull.Repo, e.Versions), pull)
	}
	if e.Versions != "" && g.selected[chartName(pull.Repo, e.Versions)] || g.selected[imageName(pull.Repo, pull.Reference)] {
		return
	}
	if isGuess {
		e.Comment = "check repo: a name does not say if it is oci:// or https://"
	}
	if g.addByOutcome(chartsKey, e, pull.Outcome) && isGuess {
		g.warn(problem.New("", "nothing here says whether that is a registry or a classic repository, so its repo is a guess").About(e.String()).Fix("check it"))
	}
}

func (g *gathering) addImage(pull store.NamedPull) {
	if g.selected[imageName(pull.Repo, pull.Reference)] {
		return
	}
	names := g.mirror.Config().Names()
	ref := names.Image(pull.Repo, pull.Reference, "")
	if naming.IsDigest(pull.Reference) {
		ref = names.Image(pull.Repo, "", digest.Digest(pull.Reference))
	}
	if parsed, err := naming.ParseImage(ref.String()); err != nil || parsed.Name() != pull.Repo {
		g.warnOfName(pull, errors.New("no image reference leads there"))
		return
	}
	g.addByOutcome(imagesKey, Entry{Image: ref.String(), Pulled: pull.Time}, pull.Outcome)
}

func (g *gathering) warnOfName(pull store.NamedPull, cause error) {
	g.warn(problem.New("", "it is left out: %w", cause).About(imageName(pull.Repo, pull.Reference)).Fix("if it is needed, add it by its upstream's name"))
}

// addByOutcome also adds what Atoll did not serve, since the client may have got it from
// the upstream itself. It reports whether the entry is new.
func (g *gathering) addByOutcome(key string, e Entry, outcome store.PullOutcome) bool {
	if outcome == store.Denied {
		// A sync has logins that clients lack, and Docker Hub denies what does not exist.
		g.warn(problem.New("", "it is left out, since its upstream denied it").About(e.String()).Fix("if it exists and needs a login, add it to %s by hand", key))
		return false
	}
	if outcome == store.Served || g.mirror.Config().Offline {
		return g.add(key, e)
	}
	why := "its fetch failed"
	if outcome == store.NotAllowed {
		why = "Atoll may not fetch it on demand"
	}
	e.Comment = strings.TrimSuffix("not served: "+why+"; "+e.Comment, "; ")
	isNew := g.add(key, e)
	if isNew {
		g.warn(problem.New("", "a client asked for it, and %s", why).About(e.String()).Fix("check that it is right and needed"))
	}
	return isNew
}
