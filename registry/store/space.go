package store

import (
	"context"
	"time"

	"golang.org/x/sys/unix"
)

// Space is the state of the disk that holds the data folder.
type Space struct {
	Free  int64 `json:"free"`
	Total int64 `json:"total"`

	// FullAt is when a write last failed for want of room. It is zero once a tag has been written since.
	FullAt time.Time `json:"fullAt,omitzero"`
}

// Full reports whether writes fail for want of room.
func (s Space) Full() bool { return !s.FullAt.IsZero() || s.Total > 0 && s.Free == 0 }

// Low reports whether less than 1 GB is free, or less than both 50 GB and a tenth of the disk.
func (s Space) Low() bool { return s.Total > 0 && (s.Free < 1e9 || s.Free < min(50e9, s.Total/10)) }

// Space returns the state of the disk.
func (s *Store) Space() (Space, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(s.dir, &stat); err != nil {
		return Space{}, err
	}
	block := uint64(stat.Bsize) // its type differs between systems
	space := Space{Free: int64(stat.Bavail * block), Total: int64(stat.Blocks * block)}
	if at := s.fullAt.Load(); at != nil {
		space.FullAt = *at
	}
	return space, nil
}

// TotalSize returns the bytes of all blobs and manifests. It looks at every one, since
// the S3 driver's Walk, which would only list them, does not work on SeaweedFS.
func (s *Store) TotalSize(ctx context.Context) (size int64, err error) {
	blobs, err := s.surveyBlobs(ctx)
	for _, blob := range blobs {
		size += blob.size
	}
	return size, err
}

// CheckRoom returns [ErrFull] if the disk is known not to have room for size bytes.
func (s *Store) CheckRoom(size int64) error {
	if space, err := s.Space(); err == nil && space.Total > 0 && space.Free < size {
		return s.translate(unix.ENOSPC)
	}
	return nil
}
