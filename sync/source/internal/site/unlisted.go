package site

import (
	"context"
	"fmt"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
)

// A question about one source must still read the others, since a release may take its repository or its
// values from any of them. Those others are unlisted: their objects can be found, but what they name is not wanted.

// UnlistedScope is [Site.Scope] for such a source. listedPart is the name in it of the file or folder
// that the question is about, and that a listed source therefore reads too, or "".
func (s *Site) UnlistedScope(ctx context.Context, source config.Source, checkout Checkout, listedPart string) *Scope {
	scope := s.Scope(ctx, source, checkout)
	scope.entry.unlisted = true
	scope.entry.listedPart = listedPart
	return scope
}

// Unlisted reports whether only the source's objects matter.
func (s *Scope) Unlisted() bool { return s.entry.unlisted }

// repeatsListed reports whether a listed source reads the same place. The two are then
// not separate clusters, and that one tells what is wrong there.
func (s *Scope) repeatsListed(at Origin) bool {
	return s.entry.listedPart != "" && at.Path.Within(s.entry.Start.Join(s.entry.listedPart))
}

// isNew reports whether a finding is to be listed, which is the first time that its parts come together.
func (s *Scope) isNew(parts ...any) bool { return !s.entry.unlisted && s.site.isFirst(parts...) }

func (s *Site) isFirst(parts ...any) bool {
	key := fmt.Sprintln(parts...)
	known := s.reported[key]
	s.reported[key] = true
	return !known
}

// ListedWaits reports whether a listed source lacks an object that a chart may yet render.
func (s *Site) ListedWaits() bool {
	return slices.ContainsFunc(s.queue.waits, func(w *wait) bool {
		return !w.ended && w.priority == forRequired && !w.task.scope.entry.unlisted
	})
}

// listUnread makes unresolved what the unlisted sources could not read, if a listed one has done without an object. That may be there.
func (s *Site) listUnread() {
	if !s.queue.listedGaveUp {
		return
	}
	for _, note := range s.unread {
		cause := problem.Of(note.Err)
		err := problem.New(cause.Kind, "this other source may have an object that was looked for, but: %s", cause.Fix("")).Fix("%s", cause.Remedy)
		if s.isFirst("unread", note.From, err) {
			s.Unresolved = append(s.Unresolved, Note{From: note.From, Err: err})
		}
	}
	s.unread = nil
}
