package replica

import (
	"encoding/json"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/airgap"
)

const (
	// secretHeader marks every request from a replica. With it, the others describe the client.
	secretHeader = "Atoll-Peer"
	clientHeader = "Atoll-Client"
	schemeHeader = "Atoll-Scheme"

	// causeHeader names the client or the command for which a replica asks.
	causeHeader = "Atoll-Cause"

	// refusedHeader marks an answer that says why the instance is not this replica's leader.
	refusedHeader = "Atoll-Refused"

	askPath     = "/api/v1/peer/ask"
	commandPath = "/api/v1/peer/command"

	maxPeerRequestSize = 16 << 20
)

// The kinds of question, each a method of [registry.Upstream] or [registry.Archives].
const (
	askManifest  = "manifest"
	askReferrers = "referrers"
	askTags      = "tags"
	askCharts    = "charts"
	askFile      = "file"
	askVariant   = "copy"
)

type question struct {
	Kind      string `json:"kind"`
	Repo      string `json:"repo"`
	Reference string `json:"reference,omitempty"`
	Target    string `json:"target,omitempty"`
}

// peerRequest is what a replica sends: every second, and with a question when a client waits.
type peerRequest struct {
	Report   json.RawMessage `json:"report"`
	Question question        `json:"question,omitzero"`

	// Misses are the names that an offline replica could not serve.
	Misses []airgap.Miss `json:"misses,omitempty"`
}

type reply struct {
	News    json.RawMessage `json:"news"`
	Digest  digest.Digest   `json:"digest,omitempty"`
	Tags    []string        `json:"tags,omitempty"`
	Failure *problem.Error  `json:"failure,omitempty"`
	// NotAllowed means that Failure is [registry.ErrNotAllowed].
	NotAllowed bool `json:"notAllowed,omitempty"`
}
