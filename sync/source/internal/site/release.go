package site

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Release is an install of a chart, made from a [Chart] that has been checked.
type Release struct {
	// Chart has the position and the source's template. Its values and the like are in Rendering.
	Chart config.Chart
	// Derived says how the chart's repository was worked out, if the source names it by a URL at Atoll.
	Derived mirror.Derivation
	// Version is as the source spells it.
	Version string
	// Tag, if set, is a registry's tag that is no version.
	Tag string
	// Archive is set for a local chart.
	Archive   []byte
	Rendering mirror.Rendering
	// NamedBy is the host of the remote content that names it, or "" if the user does.
	NamedBy string
	// Parent is the chart that installs it, or nil.
	Parent *Release
	// Source is where the entry that has led to it stands.
	Source config.Position
	// Recorded means that it is an entry of a recording.
	Recorded bool
	// Unlisted means that it is not wanted, and matters only for the objects that it renders.
	Unlisted bool

	origin Origin
	scope  *Scope // of what it renders
}

// AddChart says that a chart is installed. What it renders comes back to the site later.
func (s *Scope) AddChart(at Origin, chart Chart) error {
	if s.Excuses(at) || chart.Local.Tree != nil && s.Excuses(At(chart.Local, 0)) {
		return nil
	}
	if !s.mayAddRelease() {
		return nil
	}
	r := &Release{
		Chart:     s.entry.Template,
		Version:   chart.Version,
		Rendering: chart.Rendering,
		NamedBy:   at.Host,
		Parent:    s.release,
		Unlisted:  s.entry.unlisted,
		origin:    at,
	}
	r.Source = s.entry.Position
	r.Chart.Position = at.Position
	if chart.Uninstalled {
		r.Chart.Images = config.ImagesNone
	}
	r.Rendering.KubeVersion = cmp.Or(r.Rendering.KubeVersion, r.Chart.KubeVersion, s.site.cfg.KubeVersion)
	r.Rendering.MayHoldSecret = s.site.hasSecret
	err := r.locate(s.site, chart)
	if err != nil {
		return err
	}
	// A chart that installs itself under one name after another is a cycle too.
	identity := fmt.Sprintln(r.Chart.Repo, chart.Name, chart.Version, chart.Filter, chart.Digest,
		digest.FromBytes(r.Archive), digestOf(chart.Values), chart.ValuesFiles)
	r.scope, err = s.Enter(identity)
	if r.scope == nil || !s.site.isFirst(s.cluster, at.Position, identity, digestOf(r.Rendering)) {
		return err
	}
	r.scope.release = r
	s.site.Releases = append(s.site.Releases, r)
	return nil
}

func digestOf(value any) digest.Digest {
	text, _ := json.Marshal(value) // it holds only text and bytes
	return digest.FromBytes(text)
}

func (r *Release) locate(site *Site, chart Chart) (err error) {
	if chart.Archive != nil {
		r.Archive = chart.Archive
		r.NamedBy = cmp.Or(chart.host, r.NamedBy)
		return nil
	}
	if chart.Local.Tree != nil {
		return r.pack(site, chart.Local)
	}
	err = cmp.Or(
		CheckKnown("its chart", chart.Name),
		CheckKnown("its chart's version", chart.Version),
		CheckKnown("its chart's digest", chart.Digest),
		CheckKnown("its chart's repository", shownURL(chart.Repo)),
	)
	if err != nil {
		return err
	}
	repo, err := naming.ParseChartRepo(chart.Repo)
	if err != nil {
		return err
	}
	repo, r.Derived = mirror.Upstream(site.cfg, repo)
	r.Chart, err = r.Chart.Named(repo, chart.Name)
	if err != nil {
		return err
	}
	r.Chart.Digest = digest.Digest(chart.Digest)
	if chart.Digest != "" && r.Chart.Digest.Validate() != nil {
		return problem.New("", "%q is not a digest", chart.Digest).Fix("write sha256: and all 64 digits")
	}
	return r.chooseVersions(chart)
}

func (r *Release) pack(site *Site, local tree.Path) error {
	local.Use()
	if _, err := local.Stat(); err != nil {
		return err
	}
	r.NamedBy = local.Tree.Host
	if site.packed[local] == nil {
		archive, err := mirror.PackChart(local.Tree, local.Name)
		if err != nil {
			return fmt.Errorf("chart %s: %w", local, err)
		}
		site.packed[local] = archive
	}
	r.Archive = site.packed[local]
	return nil
}

func (r *Release) chooseVersions(chart Chart) (err error) {
	if chart.Version == "" {
		return nil
	}
	r.Chart.Versions, err = selectOne(naming.Version(chart.Version), chart.Filter)
	_, exact := r.Chart.Versions.Exact()
	isNoVersion := err != nil && chart.Filter == "" || chart.IsTag && !exact
	switch {
	case chart.Digest != "" && !exact: // the digest outranks it
		r.Chart.Versions = config.Versions{}
	case isNoVersion && r.Chart.Repo.OCI() && naming.ValidTag(chart.Version):
		r.Chart.Versions = config.Versions{}
		r.Tag = chart.Version
	default:
		return err
	}
	return nil
}

// selectOne returns what selects the one version that a tool would install.
func selectOne(version, filter string) (config.Versions, error) {
	versions, err := config.ParseVersions(version)
	if _, exact := versions.Exact(); err != nil || exact {
		return versions, err
	}
	if filter != "" {
		pattern, err := regexp.Compile(filter)
		if err != nil {
			return versions, problem.New("", "its filter %q is no regular expression", filter).Fix("correct it")
		}
		versions = versions.Matching(pattern)
	}
	return versions.Newest(1), nil
}

// ReleaseOfEntry returns the release of one version of an entry under charts, so that what it renders can be applied.
func (s *Site) ReleaseOfEntry(ctx context.Context, chart config.Chart, version string) *Release {
	r := &Release{Chart: chart, origin: Origin{Position: chart.Position}}
	r.scope = s.Scope(ctx, config.Source{Position: chart.Position, Skip: chart.Skip, Template: chart.Inherited()}, Checkout{})
	r.scope.cluster += "/" + chart.Name + " " + version
	r.scope.release = r
	return r
}

// Apply adds what the chart has rendered to the site. Call [Site.Settle] next.
func (r *Release) Apply(rendered []mirror.RenderedObject) {
	for _, object := range rendered {
		var fields map[string]any
		if json.Unmarshal(object.JSON, &fields) == nil {
			at := Origin{Position: r.origin.Position, Template: object.Template, Host: cmp.Or(r.Chart.Repo.Host(), r.NamedBy)}
			r.scope.Apply(NewObject(fields, at))
		}
	}
}

// Unresolved lists the release as unresolved.
func (r *Release) Unresolved(err error) { r.scope.Unresolved(r.origin, err) }

// mayAddRelease reports whether the limit allows another release. If not, it lists the source as unresolved.
func (s *Scope) mayAddRelease() bool {
	if len(s.site.Releases) < maxCharts {
		return true
	}
	s.reportLimit(fmt.Sprintf("%d releases", maxCharts))
	return false
}
