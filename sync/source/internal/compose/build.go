package compose

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/dockerfile"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// addBuild adds what BuildKit pulls for a service.
func (r reporter) addBuild(build *types.BuildConfig) {
	contexts := slices.Sorted(maps.Keys(build.AdditionalContexts))
	for _, name := range contexts {
		// Any other kind is files, or a service that is built too.
		if image, ok := strings.CutPrefix(build.AdditionalContexts[name], "docker-image://"); ok {
			r.addPlaced(image)
		}
	}
	options := dockerfile.Build{Args: r.argsOf(build), Vars: r.scope.Vars(), Target: build.Target, Contexts: contexts}
	if inline, where := r.placeOf(build.DockerfileInline); inline != "" {
		r.addDockerfile([]byte(inline), options, where.lineInside)
		return
	}
	context, where := r.placeOf(build.Context)
	if build.Context == "" {
		where = place{at: r.merged.at, env: r.merged.env}
	}
	file, text, err := r.readDockerfile(where, context, build.Dockerfile)
	switch {
	case errors.Is(err, fs.ErrNotExist) && r.isLoneOverride():
		r.warn(where.at, problem.New("", "it is an override with no Compose file beside it, so its builds are not read").
			Fix("to use it, copy it to its project's folder"))
	case err != nil:
		r.unresolved(where.at, err)
	default:
		r.addDockerfile(text, options, func(line int) site.Origin { return site.At(file, line) })
	}
}

// argsOf takes one that has no value from the variables, or leaves it to the Dockerfile.
func (r reporter) argsOf(build *types.BuildConfig) map[string]string {
	return build.Args.Resolve(lookup(r.merged.env.vars, nil)).ToMapping()
}

func (r reporter) readDockerfile(where place, context, name string) (tree.Path, []byte, error) {
	dir, err := r.locate(where.at, "its context", context, where.env)
	if err != nil {
		return tree.Path{}, nil, err
	}
	file, err := environment{dir: dir}.path("its dockerfile", cmp.Or(name, "Dockerfile"))
	if err != nil {
		return tree.Path{}, nil, err
	}
	// BuildKit tries the default name in lower case too.
	if lower := file.Dir().Join("dockerfile"); file.Base() == "Dockerfile" && file.IsAbsent() && lower.IsFile() {
		file = lower
	}
	file.Use()
	text, err := file.Text()
	return file, text, err
}

func (r reporter) addDockerfile(text []byte, options dockerfile.Build, origin func(line int) site.Origin) {
	own, _ := r.placeOf(r.merged.Image)
	for _, image := range dockerfile.Images(text, options) {
		at := origin(image.Line)
		switch {
		case image.Err != nil:
			r.unresolved(at, image.Err)
		case canonical(image.Reference) == canonical(own): // it is tagged as the image that it starts from
			r.pull(at, image.Reference)
		default:
			r.addImage(at, image.Reference)
		}
	}
}

// lineInside returns the origin of a line of the value.
func (p place) lineInside(line int) site.Origin {
	if p.block {
		p.at.Line += line
	}
	return p.at
}
