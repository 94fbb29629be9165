package kustomize

import (
	"bytes"
	"errors"
	"io/fs"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/ifc"
	"sigs.k8s.io/kustomize/api/kv"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

func (l *loader) addGenerators(k *kustomization) {
	for i, args := range k.ConfigMapGenerator {
		args.Options = types.MergeGlobalOptionsIntoLocal(args.Options, k.GeneratorOptions)
		l.addGenerator(k.entry(i, "configMapGenerator"), site.ConfigMap.Kind, types.SecretArgs{GeneratorArgs: args.GeneratorArgs})
	}
	for i, args := range k.SecretGenerator {
		args.Options = types.MergeGlobalOptionsIntoLocal(args.Options, k.GeneratorOptions)
		l.addGenerator(k.entry(i, "secretGenerator"), site.Secret.Kind, args)
	}
	for i, chart := range k.HelmCharts {
		l.addChart(k.entry(i, "helmCharts", "helmChartInflationGenerator"), k.HelmGlobals, chart)
	}
	l.addPlugins(k, "generators", k.Generators, l.addGeneratorPlugin)
}

// addGenerator makes a ConfigMap or a Secret. Its name gets no hash.
func (l *loader) addGenerator(at site.Origin, kind string, args types.SecretArgs) {
	at.Object = kind + "/" + args.Name
	pairs := kv.NewLoader(generatorLoader{loader: l, at: at, envs: args.EnvSources}, provider.NewDefaultDepProvider().GetFieldValidator())
	var generated *resource.Resource
	err := catchPanic(func() (err error) {
		if kind == site.Secret.Kind {
			generated, err = factory.MakeSecret(pairs, &args)
		} else {
			generated, err = factory.MakeConfigMap(pairs, &types.ConfigMapArgs{GeneratorArgs: args.GeneratorArgs})
		}
		return err
	})
	if err != nil {
		l.leaveOut(at, explain("it cannot be generated", err))
		return
	}
	l.grow(size{objects: 1})
	l.add(at, func(s *set) error {
		return s.generate(&object{Resource: generated.DeepCopy(), origin: at, generated: true})
	})
}

// generate adds an object, or merges it into an earlier one, as its behavior says.
func (s *set) generate(o *object) error {
	id := o.CurId()
	earlier := s.withID(id.Name, id.Equals)
	if len(earlier) == 0 {
		s.insert(o)
		if behavior := o.Behavior(); behavior == types.BehaviorMerge || behavior == types.BehaviorReplace {
			return s.checkOne("it is to "+behavior.String(), id, nil)
		}
		return nil
	}
	if err := s.checkOne("it is for", id, earlier); err != nil {
		return err
	}
	old := earlier[0]
	if hasEmptyKey(old) {
		return problem.New("", "the object that it is merged into has an empty key").Fix("remove that")
	}
	if err := old.alone().AbsorbAll(o.alone()); err != nil {
		return explain("it cannot be generated", err)
	}
	old.Resource = o.Resource
	old.origin = o.origin
	old.generated = true
	return nil
}

// hasEmptyKey finds what would make kustomize end the process.
func hasEmptyKey(o *object) bool {
	return slices.ContainsFunc([]string{"data", "binaryData", "stringData"}, func(key string) bool {
		data := o.Field(key)
		if data == nil {
			return false
		}
		keys, err := data.Value.Fields()
		return err != nil || slices.Contains(keys, "")
	})
}

// generatorLoader gives kustomize the files of one generator. One that cannot be had is reported, and is empty.
type generatorLoader struct {
	ifc.Loader // for the methods that no generator calls
	loader     *loader
	at         site.Origin
	envs       []string
}

func (g generatorLoader) Load(name string) ([]byte, error) {
	file, err := g.loader.openValues(g.at, name)
	if _, binary := errors.AsType[*config.Error](err); binary && file.origin.Path.Tree != nil {
		file.text, err = fs.ReadFile(file.origin.Path.Tree, file.origin.Path.Name)
	}
	g.loader.report(g.at, err)
	switch {
	case !site.IsEncrypted(file.text):
		return file.text, nil
	case slices.Contains(g.envs, name):
		return envWithPlaceholders(file.text), nil
	}
	return withPlaceholders(name, file), nil
}

var (
	encryptedVariable = regexp.MustCompile(`(?m)^[^=\n]+=ENC\[AES256_GCM,.*$`)
	sopsVariable      = regexp.MustCompile(`(?m)^sops_.*$`)
)

func envWithPlaceholders(text []byte) []byte {
	return encryptedVariable.ReplaceAllFunc(sopsVariable.ReplaceAll(text, nil), func(line []byte) []byte {
		key, _, _ := bytes.Cut(line, []byte("="))
		return []byte(string(key) + "=" + site.Unknown(string(key)))
	})
}

// withPlaceholders stands in for SOPS, on a file that it has encrypted.
func withPlaceholders(name string, file found) []byte {
	documents, err := decodeDocuments(file)
	if err != nil || len(documents) == 0 {
		return []byte(site.Unknown(name))
	}
	text, _ := yaml.Marshal(documents[0]) // it came from JSON
	return text
}
