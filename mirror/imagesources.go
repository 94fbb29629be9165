package mirror

import (
	"context"
	"errors"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// lacks reports whether err is a repository's way to say that it has no such thing.
func lacks(err error) bool {
	return (graph.Absent(err) || upstream.Gone(err)) && !upstream.LoginRefused(err)
}

// find asks for a tag or a digest in one repository, and if that lacks it, in the other. A tag is always
// asked for under its own name first. A temporary failure or a wrong password does not count as absence.
func (r *Remote) find(ctx context.Context, reference string, ask func(*upstream.Repository) error) error {
	if r.source == nil {
		return ask(r.own)
	}
	order := []*upstream.Repository{r.own, r.source}
	if naming.IsDigest(reference) && r.moved.Load() {
		slices.Reverse(order)
	}
	errs := map[*upstream.Repository]error{}
	for _, repository := range order {
		err := ask(repository)
		if err == nil {
			r.moved.Store(repository == r.source)
		}
		if !lacks(err) || repository == r.own && r.keepsOwnTag(ctx, reference, err) {
			return r.explain(repository, err)
		}
		errs[repository] = err
	}
	return r.notFoundInEither(errs[r.own], errs[r.source])
}

// isImageTag reports whether a reference is neither a digest nor a signature's tag.
func isImageTag(reference string) bool {
	return !naming.IsDigest(reference) && !naming.AttachmentTag(reference)
}

// keepsOwnTag reports whether a tag is stored from its own name, and cause may yet pass, as a firewall's
// 403 or an unknown host does. The tag would then move to the source's image and back.
func (r *Remote) keepsOwnTag(ctx context.Context, reference string, cause error) bool {
	if !isImageTag(reference) || upstream.Removed(cause) {
		return false
	}
	stored, err := r.stored.Store.Tags.Resolve(ctx, r.stored.Name, reference)
	if err != nil {
		return !store.Lost(err)
	}
	_, err = r.source.Resolve(ctx, stored.String())
	return err != nil
}

// explain says so if err comes from the source.
func (r *Remote) explain(from *upstream.Repository, err error) error {
	if err == nil || from == r.own {
		return err
	}
	return problem.New("", "its source %s: %w", r.sourceName, withoutSubject(err))
}

// notFoundInEither returns the error for what both lack. A 401 for a missing repository does not outweigh a 404.
func (r *Remote) notFoundInEither(own, source error) error {
	var p problem.Error
	notOwn := errors.Is(own, upstream.ErrNotFound)
	notAtSource := errors.Is(source, upstream.ErrNotFound)
	switch {
	case notOwn && notAtSource:
		p = *problem.Of(own)
		p.Text += ", and its source " + r.sourceName + " lacks it too"
	case notAtSource:
		p = *problem.Of(r.explain(r.source, source))
		p.Text += "; under its own name: " + problem.Of(own).Text
		p.Remedy = problem.Of(own).Remedy
	case notOwn && !upstream.Forbidden(source) && !upstream.Temporary(source):
		p = *problem.Of(own)
		p.Text += "; at its source " + r.sourceName + ": " + problem.Of(source).Text
	default:
		return r.explain(r.source, source)
	}
	return &p
}

// listBoth joins a list of each repository, of which one may be missing.
func listBoth[T any](r *Remote, list func(*upstream.Repository) ([]T, error)) ([]T, error) {
	own, ownErr := list(r.own)
	if r.source == nil || upstream.Temporary(ownErr) && !lacks(ownErr) {
		return own, ownErr
	}
	more, sourceErr := list(r.source)
	all := slices.Concat(own, more)
	switch {
	case lacks(ownErr) && lacks(sourceErr):
		return nil, r.notFoundInEither(ownErr, sourceErr)
	case sourceErr != nil && !lacks(sourceErr):
		return all, r.explain(r.source, sourceErr)
	case ownErr != nil && !lacks(ownErr):
		return all, ownErr
	}
	return all, nil
}
