package site

import (
	"errors"
	"fmt"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
)

// Note is an error or a warning about a place in a source.
type Note struct {
	From config.Position
	Err  error
	// Release is the chart that rendered the place, or nil.
	Release *Release
}

// Unresolved lists a place that needs something which cannot be worked out. If err is a
// [*config.Error], that has the better position.
func (s *Scope) Unresolved(at Origin, err error) {
	if s.Excuses(at) || s.repeatsListed(at) {
		return
	}
	if _, unfetched := errors.AsType[fetchError](err); s.entry.lenient && !unfetched {
		at, p := withPosition(at, err)
		s.Warn(at, p.Fix("list what it needs under images or charts"))
		return
	}
	at, p := withPosition(at, err)
	if pattern := at.skipPattern(); pattern != "" && !mirror.Temporary(err) && !strings.Contains(p.Remedy, "skip") {
		p = p.Fix("%s", strings.TrimPrefix(fmt.Sprintf("%s; to do without it, add %q to skip", p.Remedy, pattern), "; "))
	}
	if s.entry.unlisted {
		s.site.unread = append(s.site.unread, Note{From: at.Position, Err: p})
		return
	}
	s.note(&s.site.Unresolved, at, p)
}

// Warn says that something was assumed, or cannot be known.
func (s *Scope) Warn(at Origin, err error) {
	if !s.covers(at) {
		at, p := withPosition(at, err)
		if at.Template == "" { // the line says which, and equal warnings can be counted
			at.Object = ""
		}
		s.note(&s.site.Warnings, at, p)
	}
}

// WarnShared is [Scope.Warn] for what many objects have in common. It reads the same even for those that a chart has rendered.
func (s *Scope) WarnShared(at Origin, err error) {
	at.Template = ""
	s.Warn(at, err)
}

func (s *Scope) warnOfKind(at Origin) {
	s.Warn(at, problem.New("", "the kind of this object is encrypted or not known, so what it installs is not seen").
		Fix("have SOPS encrypt only its secrets, with encrypted_regex"))
}

func withPosition(at Origin, err error) (Origin, *problem.Error) {
	mistake, ok := errors.AsType[*config.Error](err)
	if !ok || at.Template != "" {
		p := problem.Of(err)
		p.Text = Readable(p.Text)
		return at, p
	}
	if mistake.Position.File != at.File {
		at.Object = ""
	}
	at.Position = mistake.Position
	return at, problem.New("", "%s", mistake.Problem).Fix("%s", mistake.Remedy)
}

func (s *Scope) note(list *[]Note, at Origin, err error) {
	switch object := Readable(strings.Replace(at.Object, "/", " ", 1)); {
	case at.Template != "":
		err = problem.New("", "%s in %s: %w", object, at.Template, err)
	case object != "":
		err = problem.New("", "%s: %w", object, err)
	}
	if at.Path.Tree != nil {
		at.Line = max(at.Line, 1)
	}
	if s.isNew(fmt.Sprintf("%p", list), at.Position, err) {
		*list = append(*list, Note{From: at.Position, Err: err, Release: s.release})
	}
}
