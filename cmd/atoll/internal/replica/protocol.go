package replica

import (
	"encoding/json"
	"errors"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/store"
)

const (
	// secretHeader marks every request from a replica. With it, the others describe the client.
	secretHeader = "Atoll-Peer"
	clientHeader = "Atoll-Client"
	schemeHeader = "Atoll-Scheme"

	// refusedHeader marks an answer that says why the instance is not this replica's leader.
	refusedHeader = "Atoll-Refused"

	askPath     = "/api/v1/peer/ask"
	commandPath = "/api/v1/peer/command"

	maxInquirySize = 16 << 20
)

// The kinds of question, each a method of [registry.Upstream] or [registry.Archives].
const (
	askManifest  = "manifest"
	askReferrers = "referrers"
	askTags      = "tags"
	askCharts    = "charts"
	askCopy      = "copy"
)

type question struct {
	Kind      string `json:"kind"`
	Repo      string `json:"repo"`
	Reference string `json:"reference,omitempty"`
	Target    string `json:"target,omitempty"`
}

// inquiry is what a replica sends: every second, and with a question when a client waits.
type inquiry struct {
	Report   json.RawMessage `json:"report"`
	Question question        `json:"question,omitzero"`

	// Wishes are the questions that an offline replica had no answer to.
	Wishes []question `json:"wishes,omitempty"`
}

type reply struct {
	News    json.RawMessage `json:"news"`
	Digest  digest.Digest   `json:"digest,omitempty"`
	Tags    []string        `json:"tags,omitempty"`
	Failure *failure        `json:"failure,omitempty"`
}

// failure is an error that has crossed the network, with the kind that decides its status.
type failure struct {
	Message string `json:"message"`
	Kind    string `json:"kind,omitempty"`
}

var kinds = map[string]error{
	"notFound":    store.ErrNotFound,
	"full":        store.ErrFull,
	"damaged":     store.ErrDamaged,
	"notChart":    store.ErrNotChart,
	"unavailable": store.ErrUnavailable,
	"denied":      registry.ErrUpstreamDenied,
	"failed":      registry.ErrUpstreamFailed,
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	f := &failure{Message: err.Error()}
	for name, kind := range kinds {
		if errors.Is(err, kind) {
			f.Kind = name
		}
	}
	return f
}

func (f *failure) Error() string { return f.Message }
func (f *failure) Unwrap() error { return kinds[f.Kind] }
