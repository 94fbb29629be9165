package store

// Reread makes the next read of each tag, manifest, blob and record go to storage. The
// caches follow Atoll's own writes, but not a file that was lost in another way.
func (s *Store) Reread() {
	if s.reader != nil {
		s.forgetAll()
		return
	}
	s.EmptyCaches()
	for _, shelf := range s.catalog.all() {
		shelf.forget()
	}
}

// forgetAll is for a store in a bucket, which may also have missed a new repository.
func (s *Store) forgetAll() {
	s.EmptyCaches()
	s.catalog.reset()
}

// EmptyCaches drops the cached tags, manifests, links and records, but not what [Store.Contents] keeps.
func (s *Store) EmptyCaches() {
	s.tags.Clear()
	s.manifests.Clear()
	s.blobs.Clear()
	s.records.Clear()
}

// Losses returns a count that grows whenever a repository may have stopped serving a
// manifest or a blob. What was found whole is whole for as long as it stays the same.
func (s *Store) Losses() uint64 { return s.manifests.Writes() + s.blobs.Writes() }
