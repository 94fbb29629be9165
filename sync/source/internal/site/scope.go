package site

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Scope is a place in the site: one source, and the chain of objects that has led there.
type Scope struct {
	site  *Site
	entry *entry
	// cluster is the folder that the chain began in.
	cluster string

	parent *Scope
	key    string // what was entered
	depth  int
	// release is the nearest chart in the chain, or nil.
	release *Release
}

// entry is what all scopes of one source share.
type entry struct {
	config.Source
	Checkout
	// lenient makes a warning of what is unresolved for no fault of an upstream or the store.
	lenient bool
	// unlisted keeps what it names out of [Found], but for releases, which are marked.
	unlisted bool
	// listedPart is as for [Site.UnlistedScope].
	listedPart string
	ctx        context.Context //nolint:containedctx // readers are called back, one at a time
}

// name tells sources apart, of which several may stand in one line.
func (e *entry) name() string { return fmt.Sprint(e.Position, " ", e.Git, " ", e.Ref, " ", e.Path) }

// Scope returns the top of a source.
func (s *Site) Scope(ctx context.Context, source config.Source, checkout Checkout) *Scope {
	e := &entry{Source: source, Checkout: checkout, ctx: ctx}
	return &Scope{site: s, entry: e, cluster: e.name()}
}

// Context ends when the reading is to stop.
func (s *Scope) Context() context.Context { return s.entry.ctx }

// Vars returns the vars of the source's entry. They outrank what the source itself says, and must not be changed.
func (s *Scope) Vars() map[string]string { return s.entry.Vars }

// In returns the top of the source for the files in one folder. Where several objects have the
// name that a reader looks for, it gets the one that was reached from the nearest folder.
func (s *Scope) In(folder tree.Path) *Scope {
	return &Scope{site: s.site, entry: s.entry, cluster: s.entry.name() + "/" + folder.Name}
}

// Enter returns the scope for what an object leads to, which key stands for. It returns nil if the
// chain has been there already, and with an error if the chain is too long.
func (s *Scope) Enter(key string) (*Scope, error) {
	for above := s; above != nil; above = above.parent {
		if above.key == key {
			return nil, nil
		}
	}
	if s.depth == maxNesting {
		return nil, problem.New("", "it ends a chain of %d things that install one another, which is the limit", maxNesting).
			Fix("look for a cycle")
	}
	inner := *s
	inner.parent = s
	inner.key = key
	inner.depth++
	return &inner, nil
}

// Apply adds objects to the site, takes the images that they name, and has their readers called.
// One that the same cluster has had from the same place is passed over.
func (s *Scope) Apply(objects ...*Object) {
	for _, o := range objects {
		if len(s.site.applied) >= MaxObjects {
			s.reportLimit(fmt.Sprintf("%d objects", MaxObjects))
			return
		}
		if key := s.keyOf(o); !s.site.applied[key] {
			s.site.applied[key] = true
			s.apply(*o)
		}
	}
}

func (s *Scope) keyOf(o *Object) (key [sha256.Size]byte) {
	hash := sha256.New()
	fmt.Fprintln(hash, s.cluster, o.Origin.Position, o.Namespace)
	_ = json.NewEncoder(hash).Encode(o.Fields) // they came from JSON
	return [sha256.Size]byte(hash.Sum(nil))
}

func (s *Scope) reportLimit(limit string) {
	s.Unresolved(Origin{Position: s.entry.Position}, problem.New("", "the sources pass the limit of %s", limit).
		Fix("look for a generator or a chart that never ends, or name a smaller folder"))
}

func (s *Scope) apply(applied Object) {
	o := &applied
	o.scope = s
	t := o.Type()
	if t == ConfigMap || t == Secret || s.site.readers[t] != nil || config.IsInstaller(o.APIVersion, o.Kind) {
		s.site.addToIndex(o)
	}
	if t == Secret && !s.site.hasSecret {
		s.site.hasSecret = o.hasReadableData()
	}
	if IsUnknown(o.Kind) && o.Get("spec") != nil { // one with no spec is a Secret, and whoever misses that says so
		s.warnOfKind(o.Origin)
	}
	if s.site.readers[t] != nil && s.depth == 0 && !s.repeatsListed(o.Origin) {
		s.site.noteTop(o)
	}
	if s.site.readers[t] != nil && !s.Excuses(o.Origin) {
		s.Enqueue(o, s.site.readers[t])
	}
	switch {
	case o.Origin.Template != "": // a render has found a chart's images
	case t == imageRepository:
	case t == ConfigMap || t == Secret:
		s.Enqueue(o, addImagesUnlessUsed)
	default:
		s.addImagesOf(o)
	}
}

// addImagesUnlessUsed passes over values and variables. They hold only parts of names, which a render puts together.
func addImagesUnlessUsed(s *Scope, o *Object) error {
	unused, err := s.Unused(o)
	if unused {
		s.addImagesOf(o)
	}
	return err
}

// Enqueue has a reader called for o later. It is for a part of a reader's work that may wait, so that the rest is not done twice.
func (s *Scope) Enqueue(o *Object, read Reader) {
	s.site.queue.ready = append(s.site.queue.ready, &task{scope: s, object: o, read: read})
}
