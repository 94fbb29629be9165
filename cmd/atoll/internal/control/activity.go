package control

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/airgap"
	"github.com/atoll/atoll/sync/airgap/push"
)

// leaderStatusTimeout is how long a replica's status waits for the leader.
const leaderStatusTimeout = 3 * time.Second

// Replica is the part of a [Status] that only a replica has.
type Replica struct {
	Leader string `json:"leader"`

	// Problem says why the leader gave no answer. The status then has what it last saved.
	Problem string `json:"problem,omitempty"`
}

// activity is the part of a [Status] that only the writer knows.
type activity struct {
	Sync     sync.State         `json:"sync"`
	GC       sync.GCState       `json:"gc"`
	Scrub    sync.ScrubState    `json:"scrub"`
	Unstored Unstored           `json:"unstored"`
	Quotas   []mirror.Quota     `json:"quotas"`
	Wanted   []airgap.Miss      `json:"wanted"`
	Inbox    []airgap.InboxFile `json:"inbox"`
	Push     []push.State       `json:"push"`
}

var getActivity = Op[struct{}, activity]{name: "activity", run: func(ctx context.Context, j job, _ struct{}) (activity, error) {
	return j.activity(ctx, j.cfg), nil
}}

func (s *Service) activity(ctx context.Context, cfg *config.Config) activity {
	count, last := s.Store.Unstored.Count()
	return activity{
		Sync:     s.Scheduler.State(),
		GC:       s.Scheduler.GCState(),
		Scrub:    s.Scheduler.ScrubState(),
		Unstored: Unstored{Count: count, Last: last},
		Quotas:   s.quotas(),
		Wanted:   s.Misses.List(ctx),
		Inbox:    s.Importer.Inbox(),
		Push:     s.Pusher.States(cfg),
	}
}

// addActivity takes a replica's from its leader.
func (s *Service) addActivity(ctx context.Context, status *Status, cfg *config.Config) (err error) {
	var a activity
	if s.Link == nil {
		a = s.activity(ctx, cfg)
	} else {
		a, status.Replica, err = s.leadersActivity(ctx, cfg)
	}
	status.Sync = a.Sync
	status.GC = a.GC
	status.Scrub = a.Scrub
	status.Wanted = a.Wanted
	status.Inbox = a.Inbox
	status.Push = append([]push.State{}, a.Push...)
	status.Unstored = a.Unstored
	status.Quotas = a.Quotas
	return err
}

// quotas returns what upstreams have told the daemon, and else its last sync.
func (s *Service) quotas() []mirror.Quota {
	quotas := []mirror.Quota{}
	if d := s.daemon.Load(); d != nil {
		quotas = append(quotas, d.Mirror.Quotas()...)
	}
	for _, earlier := range cmp.Or(s.Scheduler.State().Last, &sync.Report{}).Quotas {
		if !slices.ContainsFunc(quotas, func(q mirror.Quota) bool { return q.Host == earlier.Host && q.Login == earlier.Login }) {
			quotas = append(quotas, earlier)
		}
	}
	return quotas
}

// leadersActivity asks the leader, and failing that the bucket.
func (s *Service) leadersActivity(ctx context.Context, cfg *config.Config) (activity, *Replica, error) {
	role := &Replica{Leader: s.Link.Leader().String()}
	brief, cancel := context.WithTimeout(ctx, leaderStatusTimeout)
	defer cancel()
	a, err := getActivity.runOnLeader(brief, s.Link, struct{}{}, nil)
	if err == nil {
		return a, role, nil
	}
	role.Problem = err.Error()
	saved, err := LoadService(ctx, s.Store, s.log)
	if err != nil {
		return a, nil, err
	}
	return saved.activity(ctx, cfg), role, nil
}
