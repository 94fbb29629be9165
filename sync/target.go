package sync

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
)

// Target is one chart, as a person names it on the command line.
type Target struct {
	// Chart is a name in the config or the store, or a repository's URL with the chart's
	// name behind it. For the user's own chart it is only shown.
	Chart string `json:"chart,omitempty"`

	// Archive is the user's own chart, from [mirror.ReadChart].
	Archive []byte `json:"archive,omitempty"`

	// These replace what the config says of the chart, where they are set.
	Versions string `json:"versions,omitempty"`
	mirror.Rendering
}

// TargetError means that a [Target] names no chart, or several.
type TargetError struct{ problem string }

func (e *TargetError) Error() string { return e.problem }

func badTarget(format string, args ...any) error { return &TargetError{fmt.Sprintf(format, args...)} }

// Host returns the upstream host that the target names by URL, if it does.
func (t Target) Host() string {
	name, _ := t.byURL()
	return name.Repo.Host()
}

func (t Target) byURL() (mirror.ChartName, bool) {
	address := strings.TrimRight(t.Chart, "/")
	slash := strings.LastIndexByte(address, '/')
	repo, err := naming.ParseChartRepo(address[:max(slash, 0)])
	return mirror.ChartName{Repo: repo, Name: address[slash+1:]}, err == nil && t.Archive == nil
}

// aimAt makes the target the walk's only entries.
func (w *walk) aimAt(ctx context.Context, t Target) (err error) {
	if w.entries, err = w.find(ctx, t); err != nil {
		return err
	}
	for _, e := range w.entries {
		if t.Versions != "" {
			if e.Versions, err = config.ParseVersions(t.Versions); err != nil {
				return badTarget("--version: %v", err)
			}
		}
		if len(t.Values) > 0 {
			e.Values = t.Values
		}
		e.byRecord = len(e.Values) == 0 && t.KubeVersion == ""
		e.KubeVersion = cmp.Or(t.KubeVersion, e.KubeVersion, w.cfg.KubeVersion)
		// The question is whether it will install, even if its images were never synced.
		if e.Images != config.ImagesAll {
			e.Images = config.ImagesNeeded
		}
	}
	return nil
}

// lockFor returns the config's lock, if the config decides the target's versions.
func (w *walk) lockFor(t Target) (*lock, error) {
	if configured := w.entries[0].Position.File != ""; !configured || t.Versions != "" {
		return nil, nil
	}
	return readOptionalLock(w.cfg.Lock)
}

// selectByLock lets a lock choose the target's versions and nothing else, since other
// values may need images that it does not pin.
func (w *walk) selectByLock(ctx context.Context, t Target) error {
	pins, err := w.lockFor(t)
	if pins != nil {
		forEach(w.entries, func(e *entry) { w.withLock(pins).selected(ctx, e) })
	}
	return err
}

// discover renders the newest version that e selects.
func (w *walk) discover(ctx context.Context, e *entry) (found mirror.Discovery, err error) {
	root := e.own
	if root == nil {
		versions, err := w.versionsOrStored(ctx, e.name, e.Versions)
		if err != nil {
			return found, fmt.Errorf("chart %s: %w", e.Name, err)
		}
		ref := mirror.ChartRef{ChartName: e.name, Version: versions[0]}
		if root, err = w.loadChart(ctx, ref); err != nil {
			return found, fmt.Errorf("%s: %w", chartSubject(ref), err)
		}
	}
	subject := chartSubject(root.Ref)
	f, missing := w.family(ctx, root, unvendoredNeeds)
	for _, err := range missing {
		w.warn(subject, err.Error())
	}
	if found, err = w.session.Discover(ctx, root, e.rendering(), f.unvendored(root)); err != nil {
		return found, fmt.Errorf("%s: %w", subject, err)
	}
	return found, nil
}

func (w *walk) find(ctx context.Context, t Target) ([]*entry, error) {
	if t.Archive != nil {
		own, err := w.session.LocalChart(t.Archive)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.Chart, err)
		}
		return []*entry{{own: own, neededBy: t.Chart}}, nil
	}
	name, isURL := t.byURL()
	if strings.Contains(t.Chart, "://") && (!isURL || strings.ContainsAny(name.Name, ":@?") || strings.HasSuffix(name.Name, ".tgz")) {
		return nil, badTarget("a chart's URL is its repository's with its name behind it, like https://charts.jetstack.io/cert-manager; give a version with --version")
	}
	if isURL && w.cfg.IsAddress(name.Repo.Host()) {
		name = mirror.StoredChart(path.Join(name.Repo.Path(), name.Name))
	} else if !isURL {
		stored, err := w.storedName(ctx, t.Chart)
		if err != nil {
			return nil, err
		}
		name = mirror.StoredChart(stored)
	}
	if configured := slices.DeleteFunc(w.entries, func(e *entry) bool { return e.name.Stored() != name.Stored() }); len(configured) > 0 {
		return configured, nil
	}
	return []*entry{{Chart: config.Chart{Name: name.Name}, name: name, neededBy: "the command line"}}, nil
}

// storedName returns the one repository that a name, or the end of one, stands for.
func (w *walk) storedName(ctx context.Context, asked string) (string, error) {
	var configured []string
	for _, e := range w.entries {
		configured = append(configured, e.name.Stored())
	}
	matches := endingIn(configured, asked)
	if len(matches) == 0 {
		stored, err := w.mirror.Store().Repositories(ctx)
		if err != nil {
			return "", err
		}
		for _, repo := range endingIn(stored, asked) {
			if contents, err := w.mirror.Store().Contents(ctx, repo); err == nil && len(contents.Charts) > 0 {
				matches = append(matches, repo)
			}
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case slices.Contains(matches, asked):
		return asked, nil
	case len(matches) > 1:
		return "", badTarget("%q could be %s; give the whole name", asked, strings.Join(matches, " or "))
	default:
		return "", badTarget("%q is no file or folder, and no chart in the config or the store; "+
			"name an upstream's chart by URL, like https://charts.jetstack.io/cert-manager", asked)
	}
}

func endingIn(repos []string, end string) (matches []string) {
	for _, repo := range repos {
		if strings.HasSuffix("/"+repo, naming.Join("", end)) && !slices.Contains(matches, repo) {
			matches = append(matches, repo)
		}
	}
	return matches
}
