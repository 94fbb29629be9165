package store

import (
	"context"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
)

// Most GETs by digest are only steps of a pull by another name. containerd resolves a tag by HEAD
// and then gets that digest, and every client gets the manifests that an index lists. The steps
// may come to different replicas, and be reported in any order. So such a GET is held in a visit,
// and counts as a pull by digest unless a HEAD or an index accounts for it.

const (
	// visitTime is how far apart the steps of one pull may be.
	visitTime = 2 * time.Minute

	// maxVisits bounds the table. Past it, each GET by digest counts as a pull.
	maxVisits = 10_000
)

// visitKey is a manifest, and a hash of the name of the program that asks for it.
type visitKey struct {
	Ref
	Client uint8 `json:"client"`
}

// visit is the latest requests for one manifest.
type visit struct {
	visitKey
	Time time.Time `json:"time"`
	// Balance is the HEADs of tags that led here, less the GETs by digest.
	Balance int         `json:"balance,omitempty"`
	Outcome PullOutcome `json:"outcome,omitempty"`
	Index   bool        `json:"index,omitempty"`
	Chart   bool        `json:"chart,omitempty"`
}

func (v *visit) pull() NamedPull {
	pull := NamedPull{PulledName: PulledName{Repo: v.Repo, Reference: v.Digest.String()}, Time: v.Time, Outcome: v.Outcome, Chart: v.Chart}
	if v.Outcome == Served {
		pull.Digest = v.Digest
	}
	return pull
}

func (n *PulledNames) addVisit(v visit) {
	known := n.visits[v.visitKey]
	if known == nil {
		n.beginVisit(v)
		return
	}
	// With no replicas all comes in its order, and a HEAD accounts for no earlier GET.
	lateHead := n.store.Bucket == nil && v.Balance > 0 && known.Balance < 0
	if lateHead || !n.store.Bucket.follows() && v.Time.Sub(known.Time) > visitTime {
		n.settle(known)
	}
	known.Balance += v.Balance
	known.Index = known.Index || v.Index
	if v.Time.After(known.Time) {
		known.Time = v.Time
		known.Outcome = v.Outcome
	}
}

func (n *PulledNames) beginVisit(v visit) {
	room := maxVisits
	if v.Outcome != Served {
		room = MaxUnservedNames
	}
	v.Ref = Ref{Repo: strings.Clone(v.Repo), Digest: digest.Digest(strings.Clone(v.Digest.String()))}
	if len(n.visits) < room {
		n.visits[v.visitKey] = &v
	} else {
		n.settle(&v)
	}
}

// settle counts the GETs that nothing has accounted for.
func (n *PulledNames) settle(v *visit) {
	if v.Balance < 0 {
		n.add(v.pull())
	}
	v.Balance = 0
}

// sweep lets the indexes account for their manifests, and ends the visits that are over.
func (n *PulledNames) sweep(ctx context.Context) {
	listed := map[Ref]time.Time{}
	for _, v := range n.indexVisits() {
		index, err := n.store.ServedManifest(ctx, v.Repo, v.Digest)
		if err != nil {
			continue // its manifests then count, which loses nothing
		}
		for _, desc := range index.Children {
			child := Ref{Repo: v.Repo, Digest: desc.Digest}
			if v.Time.After(listed[child]) {
				listed[child] = v.Time
			}
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for key, v := range n.visits {
		if v.Balance < 0 && v.Time.Sub(listed[v.Ref]) <= visitTime {
			v.Balance = 0
		}
		if time.Since(v.Time) > visitTime {
			n.settle(v)
			delete(n.visits, key)
		}
	}
}

func (n *PulledNames) indexVisits() (indexes []visit) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, v := range n.visits {
		if v.Index {
			indexes = append(indexes, *v)
		}
	}
	return indexes
}
