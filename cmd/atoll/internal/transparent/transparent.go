package transparent

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/atoll/atoll/cmd/atoll/internal/certs"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/store"
)

var errNoKey = errors.New("the bucket has no transparent CA yet; set transparent in the leader's config too")

// Mode is transparent mode under one config, which may have it off. It is safe for concurrent use.
type Mode struct {
	cfg     *config.Config
	store   *store.Store
	data    string
	refused *Refused
	stored  atomic.Pointer[storedHosts]

	mu sync.Mutex
	ca *certs.Transparent // nil until it is first needed
}

// New returns the mode for cfg. data is the data folder in use, which a change of the config does
// not move. refused is told of the hosts that clients ask for in vain.
func New(cfg *config.Config, s *store.Store, data string, refused *Refused) *Mode {
	return &Mode{cfg: cfg, store: s, data: data, refused: refused}
}

// Prepare makes or loads the CA's key, if the mode is on. A replica's may be yet to come from its leader.
func (m *Mode) Prepare(ctx context.Context) error {
	if !m.cfg.Transparent.On() || m.cfg.IsReplica() {
		return nil
	}
	_, err := m.authority(ctx)
	return err
}

func (m *Mode) authority(ctx context.Context) (*certs.Transparent, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ca != nil {
		return m.ca, nil
	}
	key, err := m.key(ctx)
	if err != nil {
		return nil, err
	}
	m.ca, err = certs.NewTransparent(key)
	return m.ca, err
}

// key is shared by the instances on a bucket. The writer's own becomes that of a new one.
func (m *Mode) key(ctx context.Context) ([]byte, error) {
	own := func() ([]byte, error) { return certs.TransparentKey(certs.Dir(m.data)) }
	if m.store.Bucket == nil {
		return own()
	}
	key, err := m.store.Bucket.SharedKey(ctx, certs.TransparentKeyName, own)
	if errors.Is(err, store.ErrNotFound) {
		return nil, errNoKey
	}
	return key, err
}

// Description is what a client needs to know of the mode.
type Description struct {
	// Hosts are spelled as in URLs, with any port, and are sorted.
	Hosts []string `json:"hosts"`
	CA    string   `json:"ca"` // PEM
}

// Describe returns nil if the mode is off.
func (m *Mode) Describe(ctx context.Context) (*Description, error) {
	if !m.cfg.Transparent.On() {
		return nil, nil
	}
	hosts, err := m.Hosts(ctx)
	if err != nil {
		return nil, err
	}
	authority, err := m.authority(ctx)
	if err != nil {
		return nil, err
	}
	ca, err := authority.CA(Hostnames(hosts))
	if err != nil {
		return nil, err
	}
	return &Description{Hosts: hosts, CA: string(ca)}, nil
}
