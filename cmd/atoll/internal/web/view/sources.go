package view

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/source"
)

const (
	shownSourceProblems = 50
	shownSourceLines    = 200
)

// Sources is the verdict on each entry of sources and on each local chart. The route is only for those who may pull everything.
type Sources struct {
	Verification
	// Problem says why they could not be checked at all.
	Problem *Problem `json:"problem,omitempty"`
	Page[Source]
}

// Source is one entry, as atoll verify finds it when it is given that path.
type Source struct {
	// Name is a path, a Git URL or a program. It has no login and no arguments, which may be secret.
	Name    string  `json:"name"`
	Kind    string  `json:"kind"`   // path, git or exec
	Config  string  `json:"config"` // FILE:LINE
	Verdict Verdict `json:"verdict"`

	// These count what is complete, and what the entry says to do without.
	Charts  int `json:"charts"`
	Images  int `json:"images"`
	Files   int `json:"files"`
	Excused int `json:"excused"`

	Unresolved Some[Problem]          `json:"unresolved"`
	Problems   Some[Problem]          `json:"problems"`
	Lines      Some[sync.NamedByLine] `json:"lines"`
	Commands   []Command              `json:"commands"`
}

// Sources lists them in the config's order.
func (v *Views) Sources(ctx context.Context, client Client, q Query) *Sources {
	inputs := source.Inputs(v.cfg)
	if len(inputs) == 0 {
		return &Sources{Verification: Verification{Verdict: Ready, Since: q.since}, Page: pageOf(q, []Source{}, same)}
	}
	check, state := verification(ctx, v, q, &v.verifySources, func(all []sync.SourceReport) bool { return slices.ContainsFunc(all, sourceFails) })
	sources := &Sources{Verification: state}
	if check.err != nil {
		sources.Problem = new(problemOf(Error, "atoll verify", check.err))
	}
	var all []Source
	for i, input := range inputs {
		result := sync.SourceReport{Source: input.Source, Report: &sync.Report{}}
		if i < len(check.value) {
			result = check.value[i]
		}
		described := v.sourceOf(client, result)
		if state.Verdict == Checking {
			described.Verdict = Checking
		} else if check.err != nil {
			described.Verdict = Incomplete
		}
		all = append(all, described)
	}
	sources.Page = pageOf(q, filter(all, func(s Source) bool { return q.matches(s.Name) }), same)
	return sources
}

func sourceFails(r sync.SourceReport) bool { return len(r.Unresolved)+len(r.Report.Failures) > 0 }

func (v *Views) sourceOf(client Client, r sync.SourceReport) Source {
	s := Source{
		Config:     v.local(r.Source.Position.String()),
		Verdict:    Ready,
		Charts:     len(r.Report.Charts),
		Images:     len(r.Report.Images),
		Files:      len(r.Report.Files),
		Excused:    len(r.Report.Excused),
		Unresolved: someOf(v.reported(r.Unresolved, nil), shownSourceProblems),
		Problems:   someOf(v.reported(r.Report.Failures, r.Report.Warnings), shownSourceProblems),
		Lines:      someOf(r.Named, shownSourceLines),
		Commands:   []Command{},
	}
	if sourceFails(r) {
		s.Verdict = Incomplete
	}
	for i, named := range s.Lines.Items {
		s.Lines.Items[i].Line = v.local(named.Line)
	}
	switch entry := r.Source; {
	case len(entry.Exec) > 0:
		s.Kind = "exec"
		s.Name = filepath.Base(entry.Exec[0])
	case entry.Git != "":
		repository, _, _ := strings.Cut(source.WithoutLogin(entry.Git), "?")
		s.Kind = "git"
		s.Name = strings.TrimSpace(strings.TrimSuffix(repository+"//"+entry.Path, "//.") + " " + entry.Ref)
	default:
		s.Kind = "path"
		s.Name = v.local(entry.Path)
		s.Commands = append(s.Commands, Command{Title: "Check it on Atoll's machine", Line: client.Atoll("verify", entry.Path)})
	}
	return s
}
