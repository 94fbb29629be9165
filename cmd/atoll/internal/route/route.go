// Package route tells by a request's path which part of the daemon it is for.
package route

import (
	"net/http"
	"path"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

// Kind is a group of routes. Its text is the label that they have in the metrics.
type Kind string

// The registry's kinds.
const (
	Manifest Kind = "manifest"
	Blob     Kind = "blob"
	Upload   Kind = "upload"
	List     Kind = "list"
	Login    Kind = "login"
	Index    Kind = "index"
	Chart    Kind = "chart"
	File     Kind = "file"

	ChartMuseum Kind = "chartmuseum"
)

// The other kinds.
const (
	UI    Kind = "ui"
	API   Kind = "api"
	Probe Kind = "probe"
	Other Kind = "other"
)

// The paths that stand alone.
const (
	Health  = "/healthz"
	Ready   = "/readyz"
	Metrics = "/metrics"
	CA      = "/ca.crt"

	TransparentCA = "/transparent-ca.crt"
	MuseumHealth  = "/health"
)

// Of returns the kind of a path, whether or not anything is there.
func Of(p string) Kind {
	first, rest, _ := strings.Cut(strings.TrimPrefix(p, "/"), "/")
	switch file := path.Base(p); {
	case p == "/v2", p == "/v2/", p == "/token":
		return Login
	case first == "v2":
		return ofOCI(p)
	case p == "/", first == "ui":
		return UI
	case naming.UnderChartMuseum(p):
		return ChartMuseum
	case first == "api":
		return API
	case p == Health, p == Ready, p == Metrics, p == MuseumHealth:
		return Probe
	case file == "index.yaml":
		return Index
	case strings.HasSuffix(file, ".tgz"), strings.HasSuffix(file, ".tgz.prov"):
		return Chart
	case rest != "" && (first == "original" || strings.ContainsAny(first, ".:_")):
		return File
	default:
		return Other
	}
}

// Answered returns the kind of a request once it has an answer, which alone tells some files from charts.
func (k Kind) Answered(header http.Header) Kind {
	if (k == Index || k == Chart || k == Other) && header["Content-Disposition"] != nil {
		return File
	}
	return k
}

// ofOCI reads a path from its end, since a name may hold any segment.
func ofOCI(p string) Kind {
	switch folder, file := path.Split(p); {
	case strings.HasSuffix(folder, "/manifests/"):
		return Manifest
	case strings.HasSuffix(folder, "/blobs/uploads/"), strings.HasSuffix(p, "/blobs/uploads"):
		return Upload
	case strings.HasSuffix(folder, "/blobs/"):
		return Blob
	case strings.HasSuffix(folder, "/referrers/"), strings.HasSuffix(p, "/tags/list"), file == "_catalog":
		return List
	default:
		return Other
	}
}

// Web reports whether k is of the pages or of their JSON.
func (k Kind) Web() bool { return k == UI || k == API }
