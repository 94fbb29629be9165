package museum

import (
	"net/http"
	"path"
	"strings"
	"testing"
)

func TestARouteGoesByTheLastChartsInItsPath(t *testing.T) {
	for line, want := range map[string]Route{
		"GET /api/charts":                          {Action: List},
		"GET /api/charts/":                         {Action: List},
		"GET /api/charts/charts":                   {Action: List, Path: "charts"},
		"HEAD /api/org/charts/charts/web":          {GetChart, "org/charts", "web", ""},
		"GET /api/charts/web/1.0.0+b":              {GetVersion, "", "web", "1.0.0+b"},
		"GET /api/charts/web/values":               {GetVersion, "", "web", "values"},
		"GET /api/a/b/charts/web/latest/values":    {GetValues, "a/b", "web", "latest"},
		"GET /api/charts/web/1.0.0/templates":      {GetTemplates, "", "web", "1.0.0"},
		"POST /api/charts":                         {Action: Upload},
		"POST /api/prov/charts":                    {Action: Upload, Path: "prov"},
		"POST /api/charts/prov":                    {Action: UploadProvenance, Path: "charts"},
		"DELETE /api/team/charts/charts/1.0.0":     {Delete, "team", "charts", "1.0.0"},
		"GET /api/charts/web/1.0.0/other":          {},
		"GET /api/charts/web/1.0.0/values/further": {},
		"GET /api/prov":                            {},
		"GET /api//charts":                         {},
		"GET /charts":                              {},
		"POST /api/charts/web":                     {},
		"PUT /api/charts":                          {},
		"DELETE /api/charts/web":                   {},
	} {
		method, urlPath, _ := strings.Cut(line, " ")
		if got := ParseRoute(method, urlPath); got != want {
			t.Errorf("%s is %+v, want %+v", line, got, want)
		}
	}
}

// FuzzParseRoute holds that a route accounts for every segment of its path, and that only a write is taken for one.
func FuzzParseRoute(f *testing.F) {
	f.Add(http.MethodGet, "/api/a/charts/charts/web/1.0.0/values")
	f.Add(http.MethodPost, "/api/a/prov/")
	f.Add(http.MethodDelete, "/api/charts/../1")
	f.Fuzz(func(t *testing.T, method, urlPath string) {
		route := ParseRoute(method, urlPath)
		if route == (Route{}) {
			return
		}
		middle, end := "charts", ""
		switch route.Action {
		case UploadProvenance:
			middle = "prov"
		case GetTemplates, GetValues:
			end = path.Base(urlPath)
		}
		spelled := "/api"
		for _, part := range []string{route.Path, middle, route.Name, route.Version, end} {
			if part != "" {
				spelled += "/" + part
			}
		}
		writes := route.Action == Upload || route.Action == UploadProvenance || route.Action == Delete
		if spelled != strings.TrimSuffix(urlPath, "/") || writes == (method == http.MethodGet || method == http.MethodHead) {
			t.Errorf("%s %q is %+v", method, urlPath, route)
		}
	})
}
