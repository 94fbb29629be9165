package registry

import (
	"errors"
	"io"
	"maps"
	"net/http"
)

// Leader is the instance that writes to a store which this handler only reads.
type Leader interface {
	// Forward has the leader answer r. If it returns an error, it has written nothing to w.
	Forward(w http.ResponseWriter, r *http.Request) error
}

var (
	// ErrAskLeader is how a replica's [Upstream] has a whole request forwarded.
	ErrAskLeader = errors.New("only the leader can answer this")

	// ErrLeaderDown is wrapped by the errors that mean that the leader gave no answer.
	ErrLeaderDown = errors.New("this replica cannot reach its leader")
)

// answer calls serve, which on a replica may leave the request to the leader.
func (s *server) answer(w http.ResponseWriter, r *http.Request, serve func(http.ResponseWriter, *http.Request) error) error {
	if s.Leader == nil {
		return serve(w, r)
	}
	if err := s.store.Fresh(r.Context()); err != nil {
		return err
	}
	if err := serve(w, r); !errors.Is(err, ErrAskLeader) {
		return err
	}
	forwarded := r.WithContext(r.Context())
	forwarded.Body = struct {
		io.Reader
		io.Closer
	}{body(w, r), r.Body}
	own := w.Header().Clone()
	clear(w.Header()) // the leader sets the same
	err := s.Leader.Forward(w, forwarded)
	if err == nil {
		return nil
	}
	maps.Copy(w.Header(), own)
	if reads(r) {
		// With the leader gone, what is stored may do.
		if again := serve(w, r); !errors.Is(again, ErrAskLeader) {
			return again
		}
	}
	return err
}
