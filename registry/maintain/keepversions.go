package maintain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// version is one tag of a manifest that stands alone.
type version struct {
	config.VersionTag
	node *graph.Node
	// arrived is set where the order of arrival counts: for a commit, and for what a bundle has wanted.
	arrived time.Time
}

// series names the versions that take each other's place.
type series struct{ repo, name string }

// expireVersions gives up each manifest all of whose tags are old versions.
func (k *keepRun) expireVersions() {
	all := map[series][]version{}
	stays := map[*graph.Node]bool{}
	for _, n := range k.nodes {
		if rule := k.rules[n.Repo]; rule == nil || rule.Versions == 0 || !k.standsAlone(n) {
			continue
		}
		for _, tag := range n.Tags {
			if v, counted := k.versionOf(n, tag.Name); counted {
				key := series{n.Repo, v.Series}
				all[key] = append(all[key], v)
			} else if !naming.AttachmentTag(tag.Name) {
				stays[n] = true
			}
		}
	}
	for key, versions := range all {
		limit := k.rules[key.repo].Versions
		markNewest(stays, versions, limit, byVersion)
		// So a rollback keeps what it rolled back to.
		dated := slices.DeleteFunc(slices.Clone(versions), func(v version) bool { return v.arrived.IsZero() })
		markNewest(stays, dated, limit, byArrival)
	}
	for key, versions := range all {
		rule := k.rules[key.repo]
		reason := fmt.Sprintf("gc.keep for %s keeps %s", rule.Match(), english.Plural(rule.Versions, "newer version", ""))
		for _, v := range versions {
			if !stays[v.node] {
				k.expired[v.node] = verdict{byVersions, reason}
			}
		}
	}
}

func (k *keepRun) versionOf(n *graph.Node, tag string) (v version, counted bool) {
	v.node = n
	v.VersionTag, counted = config.ParseVersionTag(tag, n.Archive != nil)
	v.arrived = k.bundled[n.Repo][n.Digest]
	if v.Commit && n.Record.Origin != store.Imported { // an import sets its tags in no order
		v.arrived = latest(v.arrived, k.times[n].tagged[tag], k.timesSince)
	}
	return v, counted && (!v.Commit || !v.arrived.IsZero())
}

func byVersion(a, b version) int {
	order := a.Compare(b.VersionTag)
	if order == 0 && a.Commit && b.Commit {
		return b.arrived.Compare(a.arrived)
	}
	return order
}

func byArrival(a, b version) int {
	return cmp.Or(b.arrived.Compare(a.arrived), a.Compare(b.VersionTag))
}

// markNewest marks the manifests of the first versions in an order, until limit have been counted.
// Versions that tie count as one, as do the tags of one manifest. What no client could get counts as none.
func markNewest(marked map[*graph.Node]bool, versions []version, limit int, order func(a, b version) int) {
	slices.SortStableFunc(versions, order)
	seen := map[*graph.Node]bool{}
	var counted []version
	for _, v := range versions {
		ties := len(counted) > 0 && order(counted[len(counted)-1], v) == 0
		if len(counted) == limit && !ties {
			return
		}
		if !ties && !seen[v.node] && v.node.Runnable() && !v.node.Record.VendoredFallback() {
			counted = append(counted, v)
		}
		seen[v.node] = true
		marked[v.node] = true
	}
}
