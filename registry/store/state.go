package store

import (
	"context"
)

// State keeps small named values beside the content, such as the outcome of the last sync.
type State struct{ files *files }

// Load decodes into v what Save last stored under name. It returns [ErrNotFound] if there is nothing.
func (s *State) Load(ctx context.Context, name string, v any) error {
	return s.files.readJSON(ctx, statePath(name), v)
}

// Save stores v as JSON under name.
func (s *State) Save(ctx context.Context, name string, v any) error {
	if err := s.files.checkNotNewer(ctx, statePath(name)); err != nil {
		return err
	}
	return s.files.writeJSON(ctx, statePath(name), v)
}

// Delete removes what is stored under name.
func (s *State) Delete(ctx context.Context, name string) error {
	return s.files.remove(ctx, statePath(name))
}
