package mirror

import (
	"context"

	"github.com/atoll/atoll/config/naming"
)

// Tags returns the tags of an image's repository.
func (s *Session) Tags(ctx context.Context, repo naming.Image, namedBy string) ([]string, error) {
	return s.tagLists.Do(imageKey{repo, namedBy}, func() ([]string, error) {
		if !s.cfg.IsAddress(repo.Host) {
			return s.upstreamTags(ctx, repo, namedBy)
		}
		contents, err := s.store.Contents(ctx, repo.Path)
		if err != nil {
			return nil, err
		}
		return contents.ListedTags, nil
	})
}

func (s *Session) upstreamTags(ctx context.Context, repo naming.Image, namedBy string) ([]string, error) {
	remote := s.Remote(repo, s.via(namedBy))
	tags, err := remote.Tags(ctx)
	if l := s.lookupsAt(repo.Host, remote); l != nil && err == nil {
		l.host.noteTags(l.repo, tags)
	}
	return tags, err
}
