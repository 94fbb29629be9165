package model

import (
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/e2e/upstream"
)

// fault is a way in which one repository of the upstream misbehaves.
type fault string

const (
	busy          fault = "answers 503"
	busyBlobs     fault = "answers 503 for blobs"
	busySignature fault = "answers 503 for signatures"
	corruptBlobs  fault = "sends wrong blobs"
	absent        fault = "answers 404"
	forbidden     fault = "answers 403"
)

// remote is the scripted upstream, with plain maps of what it has.
type remote struct {
	server *upstream.Server
	listed map[name]bool
	tags   map[name]digest.Digest
	faults map[string]fault // by repository at Atoll
}

func startRemote(t *testing.T) *remote {
	r := &remote{server: upstream.Start(t), listed: map[name]bool{}, tags: map[name]digest.Digest{}}
	r.server.PushChart("charts", archives[toolChart])
	for _, image := range revisions[baseImage] {
		signature := upstream.Manifest{Layers: []upstream.Blob{upstream.NewBlob("text/plain", []byte(image.Digest()))}}
		r.server.Push(baseImage.path(), image.ReferrersTag()+".sig", signature.Build())
	}
	for _, image := range revisions[soloImage] {
		r.server.Push(soloImage.path(), "", upstream.Referrer(image, "application/vnd.example.signature", image.Digest().String()))
	}
	return r
}

// reset leaves the oldest version of each chart and the first revision of each image.
func (r *remote) reset() {
	for chart := range r.listed {
		r.delist(chart)
	}
	r.publish(appCharts[0])
	r.publish(libCharts[0])
	for _, image := range upstreamImages {
		r.moveTag(image, 0)
	}
	r.heal()
	r.server.ResetTraffic()
}

func (r *remote) publish(chart name) {
	r.server.AddChart("", archives[chart])
	r.listed[chart] = true
}

func (r *remote) delist(chart name) {
	r.server.Delist("", chart.path(), chart.tag)
	delete(r.listed, chart)
}

func (r *remote) moveTag(image name, revision int) {
	r.tags[image] = r.server.Push(image.path(), image.tag, revisions[image][revision]).Digest()
}

func (r *remote) offers(n name) bool {
	return n == toolChart || r.listed[n] || r.tags[n] != ""
}

// denies reports whether the upstream says that an image is absent or forbidden.
func (r *remote) denies(image name) bool {
	return r.faults[image.repo] == absent || r.faults[image.repo] == forbidden
}

func (r *remote) healthy() bool { return len(r.faults) == 0 }

func (r *remote) heal() {
	r.faults = map[string]fault{}
	r.server.ClearScript()
}

func (r *remote) setFault(repo string, f fault) {
	r.faults[repo] = f
	r.server.ClearScript()
	for _, repo := range slices.Sorted(maps.Keys(r.faults)) {
		r.script(name{repo: repo}, r.faults[repo])
	}
}

func (r *remote) script(n name, f fault) {
	// Atoll does not wait as long as this asks, so no step has to.
	later := upstream.Status(http.StatusServiceUnavailable, "Retry-After: 86400")
	all := "/v2/" + n.path() + "/*"
	blobs := "/v2/" + n.path() + "/blobs/*"
	if n.repo == appRepo || n.repo == libRepo {
		all = "/index.yaml"
		blobs = "/" + n.path() + "-*.tgz"
	}
	switch f {
	case busy:
		r.server.Script(all, upstream.Always, later)
	case busyBlobs:
		r.server.Script(blobs, upstream.Always, later)
	case busySignature:
		r.server.Script("/v2/"+n.path()+"/manifests/*.sig", upstream.Always, later)
		r.server.Script("/v2/"+n.path()+"/referrers/*", upstream.Always, later)
	case corruptBlobs:
		r.server.Script(blobs, upstream.Always, upstream.Corrupt())
	case absent:
		r.server.Script(all, upstream.Always, upstream.Status(http.StatusNotFound))
	case forbidden:
		r.server.Script(all, upstream.Always, upstream.Status(http.StatusForbidden))
	}
}
