package kustomize

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

func appText(name string) string {
	return strings.ReplaceAll(`apiVersion: apps/v1
kind: Deployment
metadata: {name: APP, labels: {app: APP}}
spec:
  selector: {matchLabels: {app: APP}}
  template:
    metadata: {labels: {app: APP}}
    spec:
      containers: [{name: main, image: "r.test/APP:1", envFrom: [{configMapRef: {name: APP}}], ports: [{containerPort: 80}]}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: APP}, data: {a: b}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: APP}
spec:
  chart: {spec: {chart: APP, version: 1.0.0, sourceRef: {kind: HelmRepository, name: charts}}}
  values: {replicas: 2, image: {repository: r.test/APP, tag: "1"}}
`, "APP", name)
}

// layouts write one app each. They return a folder if that is built alone.
var layouts = map[string]func(f files, app string) (alone string){
	"files": func(f files, app string) string {
		f[app+".yaml"] = appText(app)
		return ""
	},
	"file": func(f files, app string) string {
		f["kustomization.yaml"] = "{resources: [all.yaml], namespace: prod}"
		f["all.yaml"] += "---\n" + appText(app)
		return ""
	},
	"folders": func(f files, app string) string {
		writeFolder(f, app)
		addEntry(f, "resources", app)
		addEntry(f, "images", "{name: r.test/"+app+", newTag: '2'}")
		addEntry(f, "patches", "{target: {kind: Deployment, name: "+app+"}, patch: '- {op: add, path: /spec/paused, value: true}'}")
		return ""
	},
	"copies": func(f files, app string) string {
		writeFolder(f, "base")
		f[app+"/kustomization.yaml"] = "{resources: [../base], namePrefix: " + app + "-}"
		addEntry(f, "resources", app)
		return ""
	},
	"flux": func(f files, app string) string {
		writeFolder(f, app)
		return app
	},
}

func writeFolder(f files, app string) {
	f[app+"/app.yaml"] = appText(app)
	f[app+"/kustomization.yaml"] = "resources: [app.yaml]"
}

func addEntry(f files, key, entry string) {
	if f["kustomization.yaml"] == "" {
		f["kustomization.yaml"] = "namespace: prod\nresources:\nimages:\npatches:\n" +
			"- {target: {kind: HelmRelease}, patch: '{kind: HelmRelease, metadata: {name: any}, spec: {interval: 1h}}'}\n"
	}
	f["kustomization.yaml"] = strings.Replace(f["kustomization.yaml"], key+":\n", key+":\n- "+entry+"\n", 1)
}

// writeLayout returns the folders to build.
func writeLayout(tb testing.TB, dir, layout string, apps int) (folders []string) {
	tb.Helper()
	f := files{}
	for i := range apps {
		if alone := layouts[layout](f, fmt.Sprint("app", i)); alone != "" {
			folders = append(folders, alone)
		}
	}
	for name, text := range f {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			tb.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			tb.Fatal(err)
		}
	}
	if folders == nil {
		return []string{"."}
	}
	return folders
}

func BenchmarkBuild(b *testing.B) {
	for _, layout := range []string{"files", "file", "folders", "copies", "flux"} {
		for _, apps := range []int{200, 2000} {
			b.Run(fmt.Sprint(layout, "/", apps), func(b *testing.B) {
				dir := b.TempDir()
				folders := writeLayout(b, dir, layout, apps)
				for b.Loop() {
					count := 0
					r := sitetest.Case{}.RunIn(b, dir, func(s *site.Scope, top tree.Path) {
						for _, folder := range folders {
							objects, _ := Build(s, top.Join(folder), Overlay{Namespace: "prod"})
							count += len(objects)
						}
					})
					if count != 3*apps || len(r.Unresolved) > 0 {
						b.Fatalf("%d objects\n%s", count, r.Messages())
					}
				}
			})
		}
	}
}
