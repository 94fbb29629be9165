package flux

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/glob"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// maxMounts bounds the files and folders that the copy rules of one artifact match.
const maxMounts = 1000

// artifactSpec is one artifact of an ArtifactGenerator, with the generator's sources:
// https://fluxcd.io/flux/components/source/artifactgenerators/
type artifactSpec struct {
	Sources []aliasedSource `json:"sources"`
	Copy    []copyRule      `json:"copy"`
}

type aliasedSource struct {
	SourceRef
	Alias string `json:"alias"`
}

type copyRule struct {
	From     string   `json:"from"`
	To       string   `json:"to"`
	Exclude  []string `json:"exclude"`
	Strategy string   `json:"strategy"`
}

func readGenerator(s *site.Scope, o *site.Object) error {
	if o.String("spec", "pathPattern") != "" {
		return problem.New("", "Atoll does not expand its pathPattern").Fix("add the folders that it matches to sources")
	}
	s.Apply(externalArtifacts(o)...)
	return nil
}

// externalArtifacts returns the ExternalArtifacts that a generator makes, each with an [artifactSpec].
func externalArtifacts(generator *site.Object) (objects []*site.Object) {
	artifacts, _ := generator.Get("spec", "artifacts").([]any)
	for _, item := range artifacts {
		artifact, _ := item.(map[string]any)
		spec := map[string]any{"sources": generator.Get("spec", "sources"), "copy": artifact["copy"]}
		metadata := map[string]any{"name": artifact["name"]}
		objects = append(objects, generated(generator, site.Type{Group: SourceGroup, Kind: externalArtifact}, metadata, spec))
	}
	return objects
}

func copiedPaths(generator *site.Object) (paths []string) {
	for _, artifact := range externalArtifacts(generator) {
		var spec artifactSpec
		_ = artifact.DecodeSpec(&spec) // its reader reports that
		for _, rule := range spec.Copy {
			_, pattern := rule.source()
			paths = append(paths, fixedPart(pattern))
		}
	}
	return paths
}

func (r *resolver) generate(o *site.Object) (tree.Path, error) {
	var spec artifactSpec
	if err := decodeSource(o, &spec); err != nil {
		return tree.Path{}, err
	}
	var mounts []tree.Mount
	tops := map[string]tree.Path{}
	for _, rule := range spec.Copy {
		alias, _ := rule.source()
		if tops[alias].Tree == nil {
			top, err := r.aliased(o, spec.Sources, alias)
			if err != nil {
				return top, err
			}
			tops[alias] = top
		}
		more, err := rule.mounts(r.scope, tops[alias])
		if err != nil {
			return tree.Path{}, problem.New("", "artifact %s: %w", o.Name, err)
		}
		mounts = append(mounts, more...)
	}
	if len(mounts) == 0 || len(mounts) > maxMounts {
		return tree.Path{}, problem.New("", "the rules of artifact %s match %d files and folders, and not 1 to %d", o.Name, len(mounts), maxMounts).
			Fix("correct them")
	}
	return tree.Assemble(o.Kind+"/"+o.Name, mounts), nil
}

func (r *resolver) aliased(o *site.Object, sources []aliasedSource, alias string) (tree.Path, error) {
	i := slices.IndexFunc(sources, func(source aliasedSource) bool { return source.Alias == alias })
	if i < 0 {
		return tree.Path{}, problem.New("", "artifact %s copies from @%s, which is none of its generator's sources", o.Name, alias).
			Fix("correct it")
	}
	return r.named(sources[i].In(o.Namespace))
}

func (c copyRule) source() (alias, pattern string) {
	alias, pattern, _ = strings.Cut(strings.TrimPrefix(c.From, "@"), "/")
	return alias, fromRoot(pattern)
}

// fixedPart returns the folders of a pattern before its first wildcard.
func fixedPart(pattern string) string {
	for glob.Has(pattern) {
		pattern = path.Dir(pattern)
	}
	return pattern
}

func (c copyRule) mounts(s *site.Scope, top tree.Path) ([]tree.Mount, error) {
	if c.Strategy != "" && c.Strategy != "Overwrite" {
		return nil, problem.New("", "Atoll does not copy with the strategy %s", c.Strategy).Fix("add a folder with the result to sources")
	}
	_, pattern := c.source()
	fixed := fixedPart(pattern)
	mount := tree.Mount{
		From:     top.Join(fixed),
		To:       fromRoot(strings.TrimPrefix(c.To, "@artifact")),
		Excludes: c.excludes(top, top.Join(fixed)),
	}
	if _, err := mount.From.Stat(); err != nil {
		return nil, err
	}
	if pattern == fixed && (mount.From.IsDir() || strings.HasSuffix(c.To, "/")) {
		mount.To = path.Join(mount.To, path.Base(pattern))
	}
	if pattern == fixed || pattern == path.Join(fixed, "**") {
		return []tree.Mount{mount}, nil
	}
	// As in the controller, such a match keeps its whole path, and ** is no more than *.
	matches, err := glob.Expand(top.Join(pattern), s.Unresolved)
	var mounts []tree.Mount
	for _, match := range matches {
		mounts = append(mounts, tree.Mount{From: match, To: path.Join(mount.To, match.From(top)), Excludes: mount.Excludes})
	}
	return mounts, err
}

// excludes matches a file by its name alone, and by its path from either folder.
func (c copyRule) excludes(top, fixed tree.Path) func(tree.Path) bool {
	return func(file tree.Path) bool {
		return slices.ContainsFunc(c.Exclude, func(pattern string) bool {
			return doublestar.MatchUnvalidated(pattern, file.Base()) ||
				doublestar.MatchUnvalidated(pattern, file.From(top)) ||
				doublestar.MatchUnvalidated(pattern, file.From(fixed))
		})
	}
}
