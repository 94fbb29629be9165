package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAMistakeInValuesGivesItsLineAndRepeatsNoValue(t *testing.T) {
	for values, want := range map[string]string{
		"{password: !!int hunter2}":       `does not fit its "!!" tag`,
		"{password: {{hunter2}}}":         "is no plain text",
		"{password: &hunter2 [*hunter2]}": "an alias cannot be",
		"{password: a,hunter2,hunter2}":   "a key comes twice",
		"|\n      password: hunter2":      "write values as a mapping",
		"[password=hunter2]":              "write values as a mapping",
		`'{"password": "$hunter2"}'`:      "write values as a mapping",
	} {
		file := filepath.Join(t.TempDir(), "atoll.yaml")
		if err := os.WriteFile(file, []byte("charts:\n  - repo: https://x.io\n    name: a\n    values: "+values+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Load(file)
		if err == nil || !strings.Contains(err.Error(), ":4: values: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v, want it to say %q and no value", values, err, want)
		}
	}
}

func TestAnObjectThatInstallsAChartIsNotTakenForValues(t *testing.T) {
	const release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nspec: {values: {password: hunter2}}\n"
	for text, want := range map[string]string{
		release: ":1: this is a Kubernetes object, of kind HelmRelease,",
		"{apiVersion: v1, kind: Namespace}\n---\n" + release:                       ":3: this is a Kubernetes object, of kind HelmRelease,",
		"{apiVersion: argoproj.io/v1alpha1, kind: Application}":                    "of kind Application,",
		"kind: List\nitems:\n  - {apiVersion: helm.cattle.io/v1, kind: HelmChart}": ":3: this is a Kubernetes object, of kind HelmChart,",
	} {
		path := saveFiles(t, t.TempDir(), "values.yaml", text, "atoll.yaml", "charts: {path: a, values: values.yaml}")
		_, flagErr := ReadValues(path)
		_, keyErr := Load(filepath.Join(filepath.Dir(path), "atoll.yaml"))
		for _, err := range []error{flagErr, keyErr} {
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "under sources") {
				t.Errorf("%q gives %v, want %q", text, err, want)
			}
		}
	}
	expectMistakes(t, map[string]string{
		"charts: {path: a, values: {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease}}": "values: this is a Kubernetes object",
	})
}

func TestValuesMayHaveKeysCalledKindAndAPIVersion(t *testing.T) {
	for _, text := range []string{
		"{apiVersion: apps/v1, kind: DaemonSet}",
		"{apiVersion: argoproj.io/v1alpha1, kind: Rollout}",
		"{apiVersion: helm.toolkit.fluxcd.io/v2}",
		"{apiVersion: {a: b}, kind: [HelmRelease]}",
		"{kind: List}",
		"extraObjects: [{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease}]",
	} {
		if _, err := ReadValues(saveFiles(t, t.TempDir(), "values.yaml", text)); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}
