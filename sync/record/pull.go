package record

import (
	"context"
	"errors"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
)

// addPull gives a pull its entry, unless it is selected or has no upstream.
func (g *gathering) addPull(ctx context.Context, pull store.NamedPull) error {
	if pull.File != "" {
		return g.addFile(ctx, pull)
	}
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

// wasPushedSince reports whether a name that was missed has been pushed since. The HEAD before a first push looks
// like a pull from the default upstream.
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

// addFile adds the entry for a plain file. It spells a stored one as its upstream does, which may be with http://.
func (g *gathering) addFile(ctx context.Context, pull store.NamedPull) error {
	name, err := naming.ParseFile(pull.File)
	if err != nil {
		return err
	}
	stored, err := g.mirror.Store().Catalog.File(ctx, name)
	switch {
	case err != nil && !store.Lost(err):
		return err
	case g.selected[imageName(name.Stored(), name.Tag())]:
	case err != nil:
		g.addByOutcome(filesKey, Entry{URL: name.String(), Pulled: pull.Time}, pull.Outcome)
	case stored.Origin.Mirrored():
		g.add(filesKey, Entry{URL: stored.Name.String(), Pulled: pull.Time})
	}
	return nil
}

func (g *gathering) warnOfName(pull store.NamedPull, cause error) {
	g.notes.Warn(imageName(pull.Repo, pull.Reference), problem.New("", "it is left out: %w", cause).
		Fix("if it is needed, add it by its upstream's name"))
}

// addByOutcome adds an entry, with a comment if Atoll did not serve it. The client may then have got it from the
// upstream itself.
func (g *gathering) addByOutcome(key string, e Entry, outcome store.PullOutcome) {
	switch {
	case outcome == store.Denied: // a sync has logins that clients lack, and Docker Hub denies what does not exist
		g.notes.Warn(e.String(), problem.New("", "it is left out, since its upstream denied it").
			Fix("if it exists and needs a login, add it to %s by hand", key))
		return
	case outcome == store.Served || g.mirror.Config().Offline:
	case outcome == store.NotAllowed:
		e.Comment = strings.TrimSuffix("not served: Atoll may not fetch it on demand; "+e.Comment, "; ")
	default:
		e.Comment = strings.TrimSuffix("not served: its fetch failed; "+e.Comment, "; ")
	}
	g.add(key, e)
}
