package replica

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap"
)

const (
	connectTime     = 3 * time.Second
	idleConnections = 64

	reportInterval = time.Second

	// unresponsiveTimeout is how long the leader may leave a report unanswered before all that waits for it is given up.
	unresponsiveTimeout = 10 * time.Second

	maxMisses = 1000
)

var errUnresponsive = fmt.Errorf("it has not answered for %v", unresponsiveTimeout)

// Link is a replica's connection to its leader.
type Link struct {
	leader    config.Address
	store     *store.Store
	keys      *Keys
	transport *http.Transport
	misses    *lru.Cache[airgap.Miss, struct{}] // not yet reported

	mu      sync.Mutex
	problem error // of the last report
	waiting context.Context
	giveUp  context.CancelCauseFunc
}

// NewLink returns a link for a replica's store. It opens no connection yet.
func NewLink(leader config.Address, s *store.Store, keys *Keys) *Link {
	l := &Link{leader: leader, store: s, keys: keys, transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectTime}).DialContext,
		TLSClientConfig:     keys.trust(),
		TLSHandshakeTimeout: unresponsiveTimeout,
		MaxIdleConnsPerHost: idleConnections,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}}
	l.misses, _ = lru.New[airgap.Miss, struct{}](maxMisses) // the size is positive
	l.waiting, l.giveUp = context.WithCancelCause(context.Background())
	return l
}

// Leader returns where the link leads.
func (l *Link) Leader() config.Address { return l.leader }

// Problem says why the last report did not reach the leader, if it did not.
func (l *Link) Problem() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.problem
}

// Keep tells the leader what clients use and want, until ctx ends, and then a last time.
func (l *Link) Keep(ctx context.Context, log *slog.Logger) {
	defer l.transport.CloseIdleConnections()
	for {
		before := l.Problem()
		err := l.report(ctx)
		switch {
		case ctx.Err() != nil:
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportInterval)
			_ = l.report(last) // content then looks a second less used
			cancel()
			return
		case err != nil && before == nil:
			log.Warn("serving only what is stored", "error", err)
		case err == nil && before != nil:
			log.Info("the leader answers", "leader", l.leader.String())
		}
		select {
		case <-time.After(reportInterval):
		case <-ctx.Done():
		}
	}
}

func (l *Link) report(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, unresponsiveTimeout, errUnresponsive)
	defer cancel()
	misses := l.misses.Keys()
	_, err := l.send(ctx, peerRequest{Misses: misses})
	if err == nil {
		for _, miss := range misses {
			l.misses.Remove(miss)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.problem = err
	if errors.Is(err, errUnresponsive) {
		l.giveUp(errUnresponsive)
		l.waiting, l.giveUp = context.WithCancelCause(context.Background())
	}
	return err
}

// send returns once the store shows all that the leader wrote before it replied.
func (l *Link) send(ctx context.Context, in peerRequest) (out reply, err error) {
	err = l.store.Bucket.CatchUp(func(report json.RawMessage) (json.RawMessage, error) {
		in.Report = report
		body, err := json.Marshal(in)
		if err != nil {
			return nil, err
		}
		response, err := l.post(ctx, askPath, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
		if err != nil {
			return nil, l.down(err)
		}
		if response.StatusCode != http.StatusOK || json.Unmarshal(body, &out) != nil {
			return nil, l.down(fmt.Errorf("something else answers there, with status %d", response.StatusCode))
		}
		return out.News, nil
	})
	switch {
	case err != nil || out.Failure == nil:
		return out, err
	case out.NotAllowed:
		return out, registry.ErrNotAllowed
	}
	return out, out.Failure
}

// CatchUp makes the store show a write that the leader has just acknowledged.
func (l *Link) CatchUp(ctx context.Context) {
	if _, err := l.send(ctx, peerRequest{}); err != nil {
		l.store.Reread()
	}
}

// Command has the leader run a command, and returns its answer as it comes.
func (l *Link) Command(ctx context.Context, name string, body io.Reader) (*http.Response, error) {
	return l.post(ctx, commandPath+"/"+name, body)
}

func (l *Link) post(ctx context.Context, path string, body io.Reader) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, l.leader.String()+path, body)
	if err != nil {
		return nil, err
	}
	r.Header.Set(secretHeader, l.keys.own)
	r.Header.Set(causeHeader, encodeCause(ctx))
	return l.roundTrip(r)
}

// roundTrip sends a request that ends early if the leader hangs.
func (l *Link) roundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(r.Context())
	l.mu.Lock()
	stop := context.AfterFunc(l.waiting, func() { cancel(errUnresponsive) })
	l.mu.Unlock()
	release := func() {
		stop()
		cancel(nil)
	}
	response, err := l.transport.RoundTrip(r.WithContext(ctx))
	if err != nil {
		release()
		return nil, l.down(err)
	}
	response.Body = releasingBody{response.Body, release}
	if why := response.Header.Get(refusedHeader); why != "" {
		response.Body.Close()
		return nil, fmt.Errorf("%w at %s: %s", registry.ErrLeaderDown, l.leader, why)
	}
	return response, nil
}

func (l *Link) down(cause error) error {
	if errors.As(cause, new(*tls.CertificateVerificationError)) {
		return fmt.Errorf("%w at %s: what answers there is no Atoll on this bucket; set leader to the writer's own port, with no proxy in between",
			registry.ErrLeaderDown, l.leader)
	}
	return fmt.Errorf("%w at %s (%w), so it serves only what is stored; start the leader, or correct leader in the config", registry.ErrLeaderDown, l.leader, cause)
}

type releasingBody struct {
	io.ReadCloser
	release func()
}

func (b releasingBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
