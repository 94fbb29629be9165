package compose

import (
	"context"
	"maps"
	"slices"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// services holds them by name.
type services map[string]service

// service is all that the files say of one, lowest layer first.
type service struct {
	layers []layer
	// at and env are those of its first definition.
	at  site.Origin
	env environment
}

// add lays others over s.
func (s services) add(others services) {
	for name, other := range others {
		if below, ok := s[name]; ok {
			below.layers = slices.Concat(below.layers, other.layers)
			other = below
		}
		s[name] = other
	}
}

// merged is a service as Compose sees it, but that some values have their places: see [project.placeOf].
type merged struct {
	types.ServiceConfig
	service
	err error
}

func (m merged) isIncomplete() bool {
	return m.err == nil && m.Image == "" && m.Build == nil && m.Provider == nil
}

// errInvalidService stands in for the loader's errors, which quote values.
var errInvalidService = problem.New("", "its image, build, volumes or pre_start is not written as Compose wants it").
	Fix("see what docker compose config says of it")

// merge returns the services by name, less those that are reset, or of which a fault hides a layer.
func (p *project) merge() (all []merged) {
	for _, name := range slices.Sorted(maps.Keys(p.services)) {
		s := p.services[name]
		if slices.ContainsFunc(s.layers, func(l layer) bool { return l == nil }) {
			continue
		}
		config, err := mergeLayers(p.scope.Context(), s.layers)
		if config == nil && err == nil {
			continue
		}
		m := merged{service: s, err: err}
		if err == nil {
			m.ServiceConfig = *config
		}
		m.Name = name
		all = append(all, m)
	}
	return all
}

func mergeLayers(ctx context.Context, layers []layer) (config *types.ServiceConfig, err error) {
	defer func() { // without its schema's check, the loader trusts the types of values
		if recover() != nil {
			err = errInvalidService
		}
	}()
	var details types.ConfigDetails
	for _, content := range layers {
		details.ConfigFiles = append(details.ConfigFiles, types.ConfigFile{Content: content})
	}
	model, err := loader.LoadModelWithContext(ctx, details, onlyMerge)
	if err != nil {
		return nil, errInvalidService
	}
	all, _ := model["services"].(map[string]any)
	fields, ok := all[layerService]
	if !ok {
		return nil, nil
	}
	config = &types.ServiceConfig{}
	if loader.Transform(fields, config) != nil {
		return nil, errInvalidService
	}
	return config, nil
}

// onlyMerge turns off each step of the loader that could open a file or log.
func onlyMerge(o *loader.Options) {
	o.SetProjectName("project", true)
	o.SkipInclude = true
	o.SkipExtends = true
	o.SkipInterpolation = true
	o.SkipValidation = true
	o.SkipNormalization = true
	o.SkipDefaultValues = true
	o.ResolvePaths = false
}
