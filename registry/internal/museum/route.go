// Package museum reads the paths of ChartMuseum's API.
package museum

import (
	"net/http"
	"slices"
	"strings"
)

// Action is what a request asks for.
type Action int

// The actions.
const (
	Unknown Action = iota
	List
	GetChart
	GetVersion
	GetTemplates
	GetValues
	Upload
	UploadProvenance
	Delete
)

// Route is a request's path, taken apart.
type Route struct {
	Action Action
	// Path is that of the chart repository as the client spells it, and "" for the one at the root.
	Path          string
	Name, Version string
}

// Unpacks reports whether the answer takes a look inside an archive.
func (r Route) Unpacks() bool {
	return slices.Contains([]Action{GetTemplates, GetValues, Upload, UploadProvenance}, r.Action)
}

const (
	chartsSegment = "charts"
	// maxAfterCharts counts NAME, VERSION and values.
	maxAfterCharts = 3
)

// ParseRoute reads /api/PATH/charts/NAME/VERSION and its kin. PATH may have any number of segments, and
// charts among them, so a GET goes by the last charts in it, as ChartMuseum does under --depth-dynamic.
func ParseRoute(method, urlPath string) Route {
	rest, ok := strings.CutPrefix(strings.TrimSuffix(urlPath, "/"), "/api/")
	segments := strings.Split(rest, "/")
	if !ok || slices.Contains(segments, "") {
		return Route{}
	}
	last := len(segments) - 1
	switch method {
	case http.MethodPost:
		if segments[last] == "prov" {
			return Route{Action: UploadProvenance, Path: strings.Join(segments[:last], "/")}
		}
		return routeAt(Upload, segments, last)
	case http.MethodDelete:
		return routeAt(Delete, segments, last-2)
	case http.MethodGet, http.MethodHead:
		for after := range maxAfterCharts + 1 {
			if route := routeAt(readAction(after, segments[last]), segments, last-after); route.Action != Unknown {
				return route
			}
		}
	}
	return Route{}
}

// readAction tells a GET by how many segments follow charts, and by the last of them.
func readAction(after int, last string) Action {
	switch {
	case after == 0:
		return List
	case after == 1:
		return GetChart
	case after == 2:
		return GetVersion
	case last == "templates":
		return GetTemplates
	case last == "values":
		return GetValues
	default:
		return Unknown
	}
}

// routeAt returns the zero route unless the segment at i is charts.
func routeAt(action Action, segments []string, i int) Route {
	if action == Unknown || i < 0 || segments[i] != chartsSegment {
		return Route{}
	}
	route := Route{Action: action, Path: strings.Join(segments[:i], "/")}
	if i+1 < len(segments) {
		route.Name = segments[i+1]
	}
	if i+2 < len(segments) {
		route.Version = segments[i+2]
	}
	return route
}
