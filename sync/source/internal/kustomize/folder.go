package kustomize

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Has reports whether a folder has a kustomization.
func Has(dir tree.Path) bool { return len(kustomizationFiles(dir)) > 0 }

// IsComponent reports whether a folder's kustomization is a Component, which cannot be built alone.
func IsComponent(dir tree.Path) bool { return peek(dir).Kind == types.ComponentKind }

// Images returns the entries under images in a folder's kustomization.
func Images(dir tree.Path) []types.Image { return peek(dir).Images }

// Uses returns the files and folders that a folder's kustomization names itself, be they there or not.
func Uses(dir tree.Path) (used []tree.Path) {
	for _, name := range namedBy(peek(dir)) {
		if name != "" && !strings.Contains(name, "\n") && !isRemote(name) {
			used = append(used, dir.Join(name))
		}
	}
	return used
}

// Names returns what the kustomization in text names: files, folders and URLs. Those of
// generators and charts may hold secrets, and are returned apart.
func Names(text []byte) (manifests, values []string, err error) {
	var k types.Kustomization
	err = yaml.Unmarshal(text, &k)
	k.FixKustomization()
	return manifestsNamedBy(k), valuesNamedBy(k), err
}

func kustomizationFiles(dir tree.Path) (files []tree.Path) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if file := dir.Join(name); file.IsFile() {
			files = append(files, file)
		}
	}
	return files
}

// peek returns what can be read of a folder's kustomization. A build reports what is wrong with it.
func peek(dir tree.Path) (k types.Kustomization) {
	files := kustomizationFiles(dir)
	if len(files) == 0 {
		return k
	}
	text, _ := files[0].Text()
	_ = yaml.Unmarshal(text, &k)
	k.FixKustomization()
	return k
}

func namedBy(k types.Kustomization) []string {
	return slices.Concat(manifestsNamedBy(k), valuesNamedBy(k))
}

//nolint:staticcheck // the deprecated keys are still in use
func manifestsNamedBy(k types.Kustomization) []string {
	names := slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations, k.Generators, k.Transformers, k.Validators)
	names = append(names, k.OpenAPI["path"])
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) {
		names = append(names, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge {
		names = append(names, string(patch))
	}
	for _, replacement := range k.Replacements {
		names = append(names, replacement.Path)
	}
	return names
}

func valuesNamedBy(k types.Kustomization) (names []string) {
	for _, generator := range k.ConfigMapGenerator {
		names = append(names, generatorFiles(generator.KvPairSources)...)
	}
	for _, generator := range k.SecretGenerator {
		names = append(names, generatorFiles(generator.KvPairSources)...)
	}
	for _, chart := range k.HelmCharts {
		names = append(names, chart.ValuesFile, chartFolder(k.HelmGlobals, chart))
		names = append(names, chart.AdditionalValuesFiles...)
	}
	return names
}

func generatorFiles(sources types.KvPairSources) []string {
	names := slices.Clone(sources.EnvSources)
	for _, source := range sources.FileSources {
		names = append(names, source[strings.Index(source, "=")+1:]) // [KEY=]FILE
	}
	return names
}

// chartFolder returns where kustomize looks for a chart before it pulls it.
func chartFolder(globals *types.HelmGlobals, chart types.HelmChart) string {
	home := types.HelmDefaultHome
	if globals != nil && globals.ChartHome != "" {
		home = globals.ChartHome
	}
	if chart.Version != "" && chart.Repo != "" {
		home += "/" + chart.Name + "-" + chart.Version
	}
	return home + "/" + chart.Name
}
