package sveltos

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/flux"
	"github.com/atoll/atoll/sync/source/internal/glob"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// contentRef names a ConfigMap, a Secret, a folder of a Flux source, or a URL.
type contentRef struct {
	site.DataRef
	Path      string `json:"path"`
	RemoteURL *struct {
		URL      string `json:"url"`
		Template bool   `json:"template"`
	} `json:"remoteURL"`
}

func (c contentRef) isData() bool { return c.IsSecret() || c.Kind == site.ConfigMap.Kind }

func (p *Profile) source(ref contentRef) flux.SourceRef {
	return flux.SourceRef{Kind: ref.Kind, Namespace: p.namespace(ref.Namespace), Name: p.instantiate(ref.Name)}
}

func (p *Profile) deployPolicy(ref contentRef) error {
	if slices.ContainsFunc(p.spec.Patches, func(given patch) bool { return strings.Contains(given.Patch, "image") }) {
		p.warn(problem.New("", "its patches are not applied to its policyRefs").
			Fix("if they change an image there, list that under images"))
	}
	switch {
	case ref.RemoteURL != nil:
		text, at, err := p.scope.ReadFile(p.owner.Origin, p.instantiate(ref.RemoteURL.URL))
		if err != nil {
			return err
		}
		return p.applyText(text, at, ref.RemoteURL.Template)
	case ref.isData():
		return p.ApplyData(ref.DataRef)
	}
	source := p.source(ref)
	dir, err := source.Path(p.scope, p.instantiate(ref.Path))
	if err != nil {
		return unlessOptional(ref, err)
	}
	o, _ := p.scope.FindOptional(source.Ref()) // the site's own may be in no file
	return p.ApplyFolder(dir, o != nil && isTemplate(o))
}

func unlessOptional(ref contentRef, err error) error {
	if ref.Optional && problem.KindOf(err) == problem.Absent {
		return nil
	}
	return err
}

// ApplyData applies the manifests in a ConfigMap or a Secret.
func (p *Profile) ApplyData(ref site.DataRef) error {
	o, err := p.findData(ref)
	if o == nil {
		return err
	}
	if o.Get("metadata", "annotations", "projectsveltos.io/lua") != nil {
		return problem.New("", "its %s %s is a Lua program, which Atoll does not run", o.Kind, o.Name).
			Fix("add what it generates to sources")
	}
	data := p.readData(o)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		objects, failure := site.ParseEmbedded(data[key], o)
		p.scope.Apply(objects...)
		err = cmp.Or(err, failure)
	}
	return err
}

// ApplyFolder applies the manifests in and under a folder, which may be templates.
func (p *Profile) ApplyFolder(dir tree.Path, templates bool) error {
	files, err := glob.Walk(dir, glob.AnyFolder, p.scope.Unresolved)
	for _, file := range files {
		at := site.At(file, 0)
		if !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(file.Name)) || p.scope.Excuses(at) {
			continue
		}
		err := p.applyFile(file, templates)
		if errors.Is(err, tree.ErrLimit) {
			return err
		}
		if err != nil {
			p.scope.Unresolved(at, err)
		}
	}
	return err
}

func (p *Profile) applyFile(file tree.Path, template bool) error {
	file.Use()
	text, err := file.Text()
	if err != nil {
		return err
	}
	return p.applyText(text, site.At(file, 0), template)
}

func (p *Profile) applyText(text []byte, at site.Origin, template bool) error {
	if template {
		text = []byte(p.instantiate(string(text)))
	}
	objects, err := site.Parse(text, at)
	p.scope.Apply(objects...)
	return err
}
