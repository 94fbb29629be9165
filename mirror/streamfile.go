package mirror

import (
	"context"
	"io"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

// StreamFile opens a file at its upstream for one client, and stores nothing. Its size is negative if unknown.
func (s *Session) StreamFile(ctx context.Context, name naming.File) (body io.ReadCloser, size int64, err error) {
	response, err := s.pool.Get(ctx, upstream.Request{URL: name.URL(), Via: s.via(""), Exact: true, Streamed: true})
	if err != nil {
		return nil, 0, err
	}
	return response.Body, response.Size, nil
}
