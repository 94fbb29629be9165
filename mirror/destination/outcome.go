package destination

import (
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/store"
)

// Outcome is what a push did for one node and its signatures, or in a dry run would do.
type Outcome struct {
	// New means that something was written. Sent counts the bytes of the blobs that were uploaded.
	New  bool
	Sent int64

	// Replacement is what its tags lead to, if that is a rewritten chart or a trimmed index.
	Replacement digest.Digest
	// Kept has the tags that stay at other content.
	Kept  []string
	Moved []Move

	Warnings []error
	// Failures are those of its signatures, which withhold nothing.
	Failures []error

	mu sync.Mutex
	// attached has the signatures that were dealt with, by their names there. Tags can tie two to each other.
	attached []store.Ref
}

// Move is a name that leads to another manifest than it did.
type Move struct {
	Name string        `json:"name"`
	From digest.Digest `json:"from"`
	To   digest.Digest `json:"to"`
}

// add is the only one that is called side by side: for the node's blobs.
func (o *Outcome) add(sent int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.New = true
	o.Sent += sent
}

func (o *Outcome) warn(err error) { o.Warnings = append(o.Warnings, err) }
