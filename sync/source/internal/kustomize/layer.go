package kustomize

import (
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// The limits of one build, besides [site.MaxObjects]. A base counts each time that it is named.
const (
	maxBytes   = 128 << 20
	maxNesting = 64
)

// layer is a folder's kustomization, ready to be run any number of times.
type layer struct {
	steps     []step
	component bool
	// partial means that something was left out, which a patch may be meant for.
	partial bool
	size    size
}

// step is one entry of a kustomization.
type step struct {
	at  site.Origin
	run func(*set) error
}

// size is that of all that a layer runs. A folder counts as an object.
type size struct{ objects, bytes int }

// loader makes the layer of one folder.
type loader struct {
	*builder
	dir   tree.Path
	layer *layer
}

func (b *builder) loadTop(dir tree.Path, overlay Overlay) *layer {
	l := b.enter(dir)
	k := &kustomization{}
	if files := kustomizationFiles(dir); len(files) > 0 {
		k = l.readKustomization(files)
	} else {
		l.addManifests(dir, ignoredAbove(dir))
	}
	k.elsewhere = b.caller
	if overlay.IgnoreMissingComponents {
		overlay.Components = slices.DeleteFunc(slices.Clone(overlay.Components), func(name string) bool {
			return !isRemote(name) && !dir.Join(name).IsDir()
		})
	}
	overlay.mergeInto(&k.Kustomization)
	l.load(k)
	return l.layer
}

func (b *builder) enter(dir tree.Path) *loader {
	dir.Use()
	b.chain = append(b.chain, dir)
	return &loader{builder: b, dir: dir, layer: &layer{size: size{objects: 1}}}
}

// loadFolder reads a folder once, however often it is named.
func (b *builder) loadFolder(dir tree.Path) (*layer, error) {
	if slices.Contains(b.chain, dir) {
		return nil, problem.New("", "it names %s, which leads back to it", dir).Fix("break the cycle")
	}
	if loaded := b.loaded[dir]; loaded != nil {
		return loaded, nil
	}
	if len(b.chain) == maxNesting {
		return nil, problem.New("", "it ends a chain of %d kustomizations, which is the limit", maxNesting).Fix("look for a cycle")
	}
	files := kustomizationFiles(dir)
	if len(files) == 0 {
		return nil, problem.New("", "%s has no kustomization.yaml", dir).Fix("create one, or name the folder's files")
	}
	l := b.enter(dir)
	l.load(l.readKustomization(files))
	b.chain = b.chain[:len(b.chain)-1]
	b.loaded[dir] = l.layer
	return l.layer, nil
}

// load adds a kustomization's steps in the order in which kustomize takes them.
func (l *loader) load(k *kustomization) {
	l.layer.component = k.Kind == types.ComponentKind
	l.loadSchema(k)
	for i, name := range k.Resources {
		at := k.entry(i, "resources", "bases")
		l.leaveOut(at, l.addResource(at, name))
	}
	if !l.layer.component {
		l.add(k.elsewhere, (*set).checkIDs)
	}
	l.addConfigurations(k)
	l.addGenerators(k)
	for i, name := range k.Components {
		at := k.entry(i, "components")
		l.leaveOut(at, l.addComponent(at, name))
	}
	l.addTransformers(k)
	l.addVars(k)
}

func (l *loader) add(at site.Origin, run func(*set) error) {
	l.layer.steps = append(l.layer.steps, step{at: at, run: run})
}

// leaveOut reports why a part is missing from the layer. It takes a nil error too.
func (l *loader) leaveOut(at site.Origin, err error) {
	if err != nil {
		l.layer.partial = true
		l.report(at, err)
	}
}

// grow refuses a build that is too large before any of it runs.
func (l *loader) grow(by size) {
	total := &l.layer.size
	total.objects += by.objects
	total.bytes += by.bytes
	if l.fatal == nil && (total.objects > site.MaxObjects || total.bytes > maxBytes) {
		l.fatal = problem.New("", "building %s passes the limit of %d objects or %d MiB", l.dir, site.MaxObjects, maxBytes>>20).
			Fix("look for a base that is named many times, or build smaller folders")
	}
}

// build runs a layer on no objects, as for a base.
func (b *builder) build(l *layer) *set {
	s := &set{builder: b, byName: map[string][]*object{}}
	s.run(l)
	_ = s.checkIDs()
	return s
}

// run applies a layer to the objects so far, as for a component.
func (s *set) run(l *layer) {
	s.partial = s.partial || l.partial
	for _, step := range l.steps {
		if s.stopped() {
			return
		}
		err := catchPanic(func() error { return step.run(s) })
		if err == errCrashed { //nolint:errorlint // nothing wraps it
			err = explain("kustomize crashes on it", err)
		}
		s.report(step.at, err)
	}
}
