package store

import (
	"context"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
)

// Tag is a name that a [Publication] gives, with the rule for when it is taken already.
type Tag struct {
	Name string
	Rule Rule
	// From is the one target from which [IfAt] moves the tag.
	From digest.Digest
	// History is the tag's at an exporter. It replaces the store's own if the tag is set.
	History *History
}

// Rule says when a tag may move.
type Rule int

// The rules.
const (
	Always Rule = iota
	IfFree
	IfAt
	// IfLater keeps an old file from undoing a newer one.
	IfLater
)

// TagOutcome is what became of one tag.
type TagOutcome struct {
	Name   string
	Before digest.Digest // "" if there was no such tag
	// Set means that it was made or moved. Kept is set if it stays elsewhere, and says why.
	Set  bool
	Kept *problem.Error
}

func (c *committer) putTag(ctx context.Context, p Publication, tag Tag) (TagOutcome, error) {
	defer c.names.tagging.lock(tagKey{p.Repo, tag.Name})()
	d := p.Manifest.Digest
	current, err := c.tags.Resolve(ctx, p.Repo, tag.Name)
	result := TagOutcome{Name: tag.Name, Before: current}
	if err != nil && !Lost(err) {
		return result, err
	}
	var history History
	if current != "" && (current != d || tag.History != nil) {
		history, err = c.tags.History(ctx, p.Repo, tag.Name, current)
		if err != nil {
			return result, err
		}
	}
	if current != "" && current != d {
		result.Kept, err = c.whyKeep(ctx, p, tag, current, history)
		if err != nil {
			return result, err
		}
	}
	if result.Kept != nil {
		return result, c.imports.noteKept(ctx, p, result, "")
	}
	if err := c.imports.note(ctx, p, tag.Name); err != nil {
		return result, err
	}
	result.Set = current != d
	if result.Set && current != "" {
		if err := c.names.renew(ctx, Ref{p.Repo, current}); err != nil {
			return result, err
		}
	}
	if result.Set {
		if err := c.names.changeTag(ctx, change{repo: p.Repo, tag: tag.Name, from: current, to: d, origin: p.Origin}); err != nil {
			return result, err
		}
	}
	return result, c.putHistory(ctx, p, tag, current, history)
}

// whyKeep says why a tag must not move from current, if there is a reason.
func (c *committer) whyKeep(ctx context.Context, p Publication, tag Tag, current digest.Digest, ours History) (*problem.Error, error) {
	shown := func(d digest.Digest) digest.Digest { return c.manifests.Shown(ctx, p.Repo, tag.Name, d) }
	stays := func(why string) *problem.Error {
		return problem.New("", "it stays at %s, since %s", shown(current), why)
	}
	if tag.Rule == IfFree || tag.Rule == IfAt && tag.From != current {
		return stays("something else has set it"), nil
	}
	if p.Origin == Imported {
		chart, err := c.manifests.Chart(ctx, p.Repo, current)
		if ignoreUnreadable(err) != nil {
			return nil, err
		}
		if err == nil && chart.hasVersionTag(tag.Name) && (p.Version == "" || !chart.Record.Provisional()) && !p.repins(chart) {
			return stays("a chart's version never changes"), nil
		}
	}
	if tag.Rule != IfLater {
		return nil, nil
	}
	d := p.Manifest.Digest
	targets, err := c.tags.EverTargets(ctx, p.Repo, tag.Name)
	movesBack := slices.Contains(targets, d) || slices.Contains(ours.Earlier, d)
	rolledBack := tag.History != nil && tag.History.Moves > ours.Moves && slices.Contains(tag.History.Earlier, current)
	if err != nil || !movesBack || rolledBack {
		return nil, err
	}
	return stays("the file's " + shown(d).String() + " may be older").Fix("to move it, import with --force"), nil
}

// putHistory writes the history of a tag that pointed at before, if it has changed.
func (c *committer) putHistory(ctx context.Context, p Publication, tag Tag, before digest.Digest, ours History) error {
	next := savedHistory{Digest: p.Manifest.Digest}
	moved := before != "" && before != next.Digest
	switch {
	case tag.History != nil && (moved || tag.History.Moves > ours.Moves):
		next.History = *tag.History
	case moved:
		next.History = ours.left(before)
	default:
		return nil
	}
	return c.files.writeJSON(ctx, historyPath(p.Repo, tag.Name), next)
}
