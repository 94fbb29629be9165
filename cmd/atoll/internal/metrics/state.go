package metrics

import (
	"crypto/x509"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/airgap/push"
)

// State is how a daemon stands at the moment of a scrape. A nil field is not reported.
type State struct {
	Sync   *sync.State
	GC     *sync.GCState
	Scrub  *sync.ScrubState
	Damage *Damage
	Disk   *store.Space
	Push   []push.State

	StoreSize *int64
	Unstored  *int64

	// Certificates holds the chains by their label.
	Certificates map[string][]*x509.Certificate

	ConfigInForce   bool
	LeaderReachable *bool
}

// Damage counts the blobs and manifests that did not match their digests.
type Damage struct {
	Open  int
	Found int64
}

var (
	syncRunning   = describe("sync_running", "1 while a sync runs.")
	syncDuration  = describe("sync_duration_seconds", "How long the last sync took.")
	syncFailures  = describe("sync_failures", "Failures of the last sync.")
	syncSucceeded = describe("sync_last_success_timestamp_seconds", "When the last sync with no failure ended, or 0.")
	syncNext      = describe("sync_next_timestamp_seconds", "When the next sync is due.")
	withheld      = describe("withheld_charts", "Chart versions that the last sync did not serve, since something that they need is missing.")
	pushRunning   = describe("push_running", "1 while a push to an entry of pushTo runs.", "to")
	pushFailures  = describe("push_failures", "Failures of the last push to an entry of pushTo.", "to")
	pushSucceeded = describe("push_last_success_timestamp_seconds", "When the last push with no failure ended, or 0.", "to")
	gcFailed      = describe("gc_failed", "1 if the last garbage collection failed.")
	scrubFinished = describe("scrub_last_finished_timestamp_seconds", "When the scrub last read all content to its end, or 0.")
	damageOpen    = describe("damaged_blobs", "Blobs and manifests that are damaged, and so are not served.")
	damageFound   = describe("damaged_blobs_found_total", "Blobs and manifests that were found damaged.")
	diskFree      = describe("disk_free_bytes", "Room on the disk of the data folder.")
	diskSize      = describe("disk_size_bytes", "Size of the disk of the data folder.")
	diskReserve   = describe("disk_reserve_bytes", "Room that pull-through leaves free.")
	unstored      = describe("pull_through_unstored_total", "Manifests and blobs that were served without being stored, to keep the reserve.")
	storeSize     = describe("store_size_bytes", "Size of all stored layers, manifests and charts.")
	expiry        = describe("certificate_expiry_timestamp_seconds", "When a certificate expires.", "certificate")
	configInForce = describe("config_in_force", "0 if the config on disk has a mistake, or needs a restart.")
	leaderUp      = describe("leader_reachable", "On a replica, 1 if its leader answers.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// Watch has each scrape call state.
func (m *Metrics) Watch(state func() State) { m.own.MustRegister(stateCollector(state)) }

type stateCollector func() State

// Describe names nothing, since which metrics there are depends on the config.
func (stateCollector) Describe(chan<- *prometheus.Desc) {}

func (state stateCollector) Collect(out chan<- prometheus.Metric) {
	s := state()
	scrape := scrape(out)
	scrape.flag(configInForce, s.ConfigInForce)
	if s.LeaderReachable != nil {
		scrape.flag(leaderUp, *s.LeaderReachable)
	}
	if s.Sync != nil {
		scrape.sync(s.Sync)
	}
	for _, state := range s.Push {
		scrape.flag(pushRunning, state.Running, state.To)
		scrape.value(pushFailures, float64(state.Failed), state.To)
		scrape.time(pushSucceeded, state.Succeeded, state.To)
	}
	if s.GC != nil {
		scrape.flag(gcFailed, s.GC.Failure != "")
	}
	if s.Scrub != nil {
		scrape.time(scrubFinished, s.Scrub.Finished)
	}
	if s.Damage != nil {
		scrape.value(damageOpen, float64(s.Damage.Open))
		scrape.count(damageFound, s.Damage.Found)
	}
	if s.Disk != nil {
		scrape.value(diskFree, float64(s.Disk.Free))
		scrape.value(diskSize, float64(s.Disk.Total))
		scrape.value(diskReserve, float64(s.Disk.Reserve))
	}
	if s.Unstored != nil {
		scrape.count(unstored, *s.Unstored)
	}
	if s.StoreSize != nil {
		scrape.value(storeSize, float64(*s.StoreSize))
	}
	for label, chain := range s.Certificates {
		if len(chain) > 0 {
			first := slices.MinFunc(chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
			scrape.time(expiry, first.NotAfter, label)
		}
	}
}

type scrape chan<- prometheus.Metric

func (s scrape) sync(state *sync.State) {
	s.flag(syncRunning, state.Running)
	s.time(syncSucceeded, state.Succeeded)
	if !state.Next.IsZero() {
		s.time(syncNext, state.Next)
	}
	if state.Last == nil {
		return
	}
	charts := map[string]bool{}
	for _, failure := range state.Last.Failures {
		if failure.Withheld {
			charts[failure.Subject] = true
		}
	}
	s.value(withheld, float64(len(charts)))
	s.value(syncFailures, float64(len(state.Last.Failures)))
	s.value(syncDuration, state.Last.Finished.Sub(state.Last.Started).Seconds())
}

func (s scrape) value(desc *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (s scrape) count(desc *prometheus.Desc, total int64) {
	s <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(total))
}

func (s scrape) time(desc *prometheus.Desc, t time.Time, labels ...string) {
	s.value(desc, float64(max(0, t.Unix())), labels...)
}

func (s scrape) flag(desc *prometheus.Desc, set bool, labels ...string) {
	if set {
		s.value(desc, 1, labels...)
	} else {
		s.value(desc, 0, labels...)
	}
}
