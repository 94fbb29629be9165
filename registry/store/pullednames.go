package store

import (
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
)

// The bounds of [PulledNames]. Anyone can make up names, so those push out none that was served.
const (
	MaxServedNames   = 10_000
	MaxUnservedNames = 1000
)

// PulledName is what a client asks for: a tag or a digest of a repository, or a file.
type PulledName struct {
	Repo      string `json:"repo,omitempty"`
	Reference string `json:"reference,omitempty"`
	File      string `json:"file,omitempty"` // its URL
}

// NamedPull is the last request for a name.
type NamedPull struct {
	PulledName
	Time    time.Time   `json:"time"`
	Outcome PullOutcome `json:"outcome,omitempty"`
	// Digest is that of the manifest which was served.
	Digest digest.Digest `json:"digest,omitempty"`
	// Chart means that it is a chart, or was asked for as one.
	Chart bool `json:"chart,omitempty"`
	// Folder is the classic repository that a chart was asked of in vain, as the client spelled it.
	Folder string `json:"folder,omitempty"`
}

// PullOutcome is what came of a request.
type PullOutcome string

// The outcomes.
const (
	Served     PullOutcome = ""
	NotAllowed PullOutcome = "notAllowed" // Atoll may not fetch it, or is offline
	Denied     PullOutcome = "denied"     // by the upstream
	Absent     PullOutcome = "absent"     // as the upstream says
	Failed     PullOutcome = "failed"
)

// Request is a pull, with what is needed to tell whether it is only a step in the pull of another name.
type Request struct {
	NamedPull
	Head      bool
	Index     bool // of the manifest that was served
	UserAgent string
}

// PulledNames remembers the upstreams' names that clients have asked for, for atoll record.
type PulledNames struct {
	store *Store

	saving          sync.Mutex
	loaded, unsaved bool

	mu               sync.Mutex
	served, unserved map[PulledName]*NamedPull
	visits           map[visitKey]*visit
	dropped          time.Time // of the latest pull that a bound has pushed out
	timer            *time.Timer
}

func newPulledNames(s *Store) *PulledNames {
	return &PulledNames{store: s, served: map[PulledName]*NamedPull{}, unserved: map[PulledName]*NamedPull{}, visits: map[visitKey]*visit{}}
}

// Note remembers a request, whose time it sets.
func (n *PulledNames) Note(r Request) {
	r.Time = time.Now()
	v, isVisit := visitOf(r)
	if r.Chart && r.Outcome == Served && !naming.FullVersion(r.Reference) && naming.AnyVersion(r.Reference) {
		r.Reference = r.Digest.String() // one chart answers to 1.2, 1.02 and so on without end
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if r.Outcome == Absent {
		n.forgetFailure(r.PulledName)
		return
	}
	n.saveSoon()
	if isVisit {
		n.addVisit(v)
	}
	if v.Balance >= 0 && !naming.AttachmentTag(r.Reference) {
		n.add(r.NamedPull)
	}
}

func (n *PulledNames) forgetFailure(name PulledName) {
	if n.unserved[name] != nil {
		delete(n.unserved, name)
		n.saveSoon()
	}
}

// visitOf returns what a request adds to the visits, if anything.
func visitOf(r Request) (v visit, ok bool) {
	byDigest := naming.IsDigest(r.Reference)
	v = visit{Time: r.Time, Outcome: r.Outcome, Index: r.Index, Chart: r.Chart}
	v.Ref = Ref{Repo: r.Repo, Digest: r.Digest}
	switch {
	case byDigest && !r.Head:
		v.Digest = digest.Digest(r.Reference)
		v.Balance = -1
	case !byDigest && r.Head && r.Digest != "":
		v.Balance = 1
	case !r.Index:
		return visit{}, false
	}
	v.Client = uint8(crc32.ChecksumIEEE([]byte(r.UserAgent))) //nolint:gosec // few values, so that a client cannot fill the table
	return v, true
}

func (n *PulledNames) add(pull NamedPull) {
	list := n.served
	bound := MaxServedNames
	if pull.Outcome != Served {
		list = n.unserved
		bound = MaxUnservedNames
	}
	known := list[pull.PulledName]
	if known == nil {
		// A part of a request's line would keep all of it in memory.
		known = &NamedPull{PulledName: PulledName{Repo: strings.Clone(pull.Repo), Reference: strings.Clone(pull.Reference), File: pull.File}}
		list[known.PulledName] = known
	}
	if !pull.Time.Before(known.Time) {
		pull.PulledName = known.PulledName
		*known = pull
	}
	if len(list) > bound+bound/10 { // so that the sorting is seldom
		n.trim(list, bound)
	}
}

func (n *PulledNames) trim(list map[PulledName]*NamedPull, bound int) {
	latestFirst := slices.SortedFunc(maps.Values(list), func(a, b *NamedPull) int { return b.Time.Compare(a.Time) })
	n.noteDropped(latestFirst[bound].Time)
	for _, pull := range latestFirst[bound:] {
		delete(list, pull.PulledName)
	}
}

func (n *PulledNames) noteDropped(t time.Time) {
	if t.After(n.dropped) {
		n.dropped = t
	}
}
