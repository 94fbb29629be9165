package kustomize

import (
	"cmp"
	"encoding/json"
	"regexp"

	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // the only way to kustomize's transformers
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// addPlugins calls add for each object that the entries under a key lead to.
func (l *loader) addPlugins(k *kustomization, key string, entries []string, add func(*site.Object) error) {
	for i, entry := range entries {
		for _, plugin := range l.pluginsOf(k.entry(i, key), entry) {
			if l.scope.Excuses(plugin.Origin) {
				l.leaveOut(plugin.Origin, errSkipped)
			} else {
				l.leaveOut(plugin.Origin, add(plugin))
			}
		}
	}
}

// pluginsOf takes an inline text, a file, or a kustomization whose objects are the plugins.
func (l *loader) pluginsOf(at site.Origin, entry string) (plugins []*site.Object) {
	if isInline(entry) {
		d, _ := l.decode(at, "", entry)
		for _, document := range d.documents {
			fields, _ := document.(map[string]any)
			plugins = append(plugins, site.NewObject(fields, at))
		}
		return plugins
	}
	inner := &loader{builder: l.builder, dir: l.dir, layer: &layer{}}
	inner.leaveOut(at, inner.addResource(at, entry))
	l.grow(inner.layer.size)
	built := l.build(inner.layer)
	l.layer.partial = l.layer.partial || built.partial
	for _, o := range built.all() { // also those that are local config
		fields, err := o.fields()
		l.leaveOut(o.origin, err)
		if err == nil {
			plugins = append(plugins, site.NewObject(fields, o.origin))
		}
	}
	return plugins
}

// ignorePlugin is for a validator, which may change nothing.
func ignorePlugin(*site.Object) error { return nil }

func notRun(what string) *problem.Error {
	return problem.New("", "it is a plugin that %s, and Atoll runs none", what).Fix("use a source with exec: [kustomize, build, …]")
}

// secretGenerator matches the kinds of ksops, SopsSecretGenerator and the like.
var secretGenerator = regexp.MustCompile(`(?i)sops|secret`)

func (l *loader) addGeneratorPlugin(plugin *site.Object) error {
	builtin := plugin.APIVersion == konfig.BuiltinPluginApiVersion
	switch kind := plugin.Kind; {
	case builtin && (kind == "ConfigMapGenerator" || kind == "SecretGenerator"):
		return withConfig(plugin, func(args types.SecretArgs) {
			args.Name = cmp.Or(args.Name, plugin.Name)
			args.Namespace = cmp.Or(args.Namespace, plugin.Namespace)
			l.addGenerator(plugin.Origin, kind[:len(kind)-len("Generator")], args)
		})
	case builtin && kind == "HelmChartInflationGenerator":
		return withConfig(plugin, func(c helmPlugin) { l.addChart(plugin.Origin, &c.HelmGlobals, c.HelmChart) })
	case builtin && kind == "IAMPolicyGenerator": // makes a ServiceAccount
		return errSkipped
	case secretGenerator.MatchString(kind):
		l.scope.Warn(plugin.Origin, problem.New("", "it is a plugin that makes Secrets, and Atoll runs none").
			Fix("if one has a value that decides an image, add that image to images"))
		return errSkipped
	}
	return notRun("may add images")
}

type helmPlugin struct {
	types.HelmGlobals
	types.HelmChart
}

// patchPlugin has the fields of the three transformers that patch.
type patchPlugin struct {
	types.Patch
	JSONOp  string   `json:"jsonOp"`
	Paths   []string `json:"paths"`
	Patches string   `json:"patches"`
}

func withConfig[T any](plugin *site.Object, use func(T)) error {
	var config T
	err := site.Decode(plugin.Fields, &config)
	if err == nil {
		use(config)
	}
	return err
}

func (l *loader) addTransformerPlugin(plugin *site.Object) error {
	if plugin.APIVersion != konfig.BuiltinPluginApiVersion {
		return notRun("may change images")
	}
	err := l.addBuiltin(plugin)
	l.add(plugin.Origin, (*set).overlayCharts)
	return err
}

func (l *loader) addBuiltin(plugin *site.Object) error {
	at := plugin.Origin
	switch plugin.Kind {
	case "PatchTransformer":
		return withConfig(plugin, func(c patchPlugin) { l.addPatch(at, c.Patch, patches) })
	case "PatchJson6902Transformer":
		return withConfig(plugin, func(c patchPlugin) {
			l.addPatch(at, types.Patch{Path: c.Path, Patch: c.JSONOp, Target: c.Target}, patchesJSON6902)
		})
	case "PatchStrategicMergeTransformer":
		return withConfig(plugin, func(c patchPlugin) {
			for _, entry := range c.Paths {
				l.addMergePatch(at, entry)
			}
			if c.Patches != "" {
				l.addPatch(at, types.Patch{Patch: c.Patches}, patchesStrategicMerge)
			}
		})
	case "ReplacementTransformer":
		return withConfig(plugin, func(c builtins.ReplacementTransformerPlugin) {
			for _, entry := range c.ReplacementList {
				l.addReplacements(at, entry)
			}
		})
	case "ImageTagTransformer":
		return withConfig(plugin, func(c builtins.ImageTagTransformerPlugin) {
			l.add(at, func(s *set) error { return s.setImages(newImageList([]types.Image{c.ImageTag}), c.FieldSpecs) })
		})
	case "ReplicaCountTransformer":
		return withConfig(plugin, func(c builtins.ReplicaCountTransformerPlugin) {
			l.add(at, func(s *set) error { return s.setReplicas(c.Replica, c.FieldSpecs) })
		})
	case "HashTransformer":
		return nil
	}
	return l.addMetadataPlugin(plugin)
}

// metadataPlugins makes the transformers that read no file, and look at one object at a time.
var metadataPlugins = map[string][]func() resmap.TransformerPlugin{
	"AnnotationsTransformer":  {builtins.NewAnnotationsTransformerPlugin},
	"LabelTransformer":        {builtins.NewLabelTransformerPlugin},
	"NamespaceTransformer":    {builtins.NewNamespaceTransformerPlugin},
	"PrefixTransformer":       {builtins.NewPrefixTransformerPlugin},
	"SuffixTransformer":       {builtins.NewSuffixTransformerPlugin},
	"PrefixSuffixTransformer": {builtins.NewPrefixTransformerPlugin, builtins.NewSuffixTransformerPlugin},
	"ValueAddTransformer":     {builtins.NewValueAddTransformerPlugin},
}

func (l *loader) addMetadataPlugin(plugin *site.Object) error {
	if metadataPlugins[plugin.Kind] == nil {
		return problem.New("", "kustomize has no such transformer").Fix("correct its kind")
	}
	if plugin.Kind == "ValueAddTransformer" && plugin.String("value") == "" {
		plugin.Fields["value"] = l.dir.Base()
	}
	text, _ := json.Marshal(plugin.Fields) // they came from JSON
	for _, newTransformer := range metadataPlugins[plugin.Kind] {
		t := newTransformer()
		if err := catchPanic(func() error { return t.Config(nil, text) }); err != nil {
			return explain("it is not valid", err)
		}
		l.add(plugin.Origin, func(s *set) error { return s.transform("it", s.all(), t) })
	}
	return nil
}
