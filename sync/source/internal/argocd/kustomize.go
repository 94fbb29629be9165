package argocd

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/argocd/appset"
	"github.com/atoll/atoll/sync/source/internal/kustomize"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

type kustomizeOptions struct {
	Namespace               string            `json:"namespace"`
	NamePrefix              string            `json:"namePrefix"`
	NameSuffix              string            `json:"nameSuffix"`
	Images                  []string          `json:"images"`
	Patches                 []types.Patch     `json:"patches"`
	Components              []string          `json:"components"`
	IgnoreMissingComponents bool              `json:"ignoreMissingComponents"`
	CommonLabels            map[string]string `json:"commonLabels"`
	CommonAnnotations       map[string]string `json:"commonAnnotations"`
}

func (app *application) build(src *source, dir tree.Path) error {
	if !kustomize.Has(dir) {
		return problem.New("", "a source has kustomize options, but %s has no kustomization", dir).Fix("add one, or correct the path")
	}
	options := src.Kustomize
	overlay := kustomize.Overlay{
		Namespace:               options.Namespace,
		NamePrefix:              options.NamePrefix,
		NameSuffix:              options.NameSuffix,
		Patches:                 options.Patches,
		Components:              options.Components,
		IgnoreMissingComponents: options.IgnoreMissingComponents,
		CommonLabels:            options.CommonLabels,
		CommonAnnotations:       options.CommonAnnotations,
	}
	for key, value := range overlay.CommonLabels {
		overlay.CommonLabels[key] = app.expand(src, value)
	}
	for _, image := range options.Images {
		if err := appset.CheckReplaced("its kustomize image", image); err != nil {
			app.report(err)
			continue
		}
		overlay.Images = append(overlay.Images, withStarsFilled(parseImage(app.expand(src, image)), dir))
	}
	objects, err := kustomize.Build(app.scope, dir, overlay)
	app.apply(objects)
	return err
}

// parseImage reads [NAME=]NEW[:TAG][@DIGEST] as kustomize edit set image does.
func parseImage(text string) (image types.Image) {
	old, rest, renames := strings.Cut(text, "=")
	if !renames {
		rest = text
	}
	name, digest, _ := strings.Cut(rest, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		image.NewTag = name[colon+1:]
		name = name[:colon]
	}
	image.Digest = digest
	image.Name = name
	if renames {
		image.Name = old
		image.NewName = name
	}
	return image
}

// withStarsFilled takes each part that is * from the kustomization's own entry for the image.
func withStarsFilled(image types.Image, dir tree.Path) types.Image {
	if !slices.Contains([]string{image.NewName, image.NewTag, image.Digest}, "*") {
		return image
	}
	own := ownEntry(dir, image.Name)
	fill := func(part, own string) string { return strings.ReplaceAll(part, "*", own) }
	return types.Image{
		Name:    image.Name,
		NewName: fill(image.NewName, own.NewName),
		NewTag:  fill(image.NewTag, own.NewTag),
		Digest:  fill(image.Digest, own.Digest),
	}
}

func ownEntry(dir tree.Path, name string) types.Image {
	for _, own := range kustomize.Images(dir) {
		if own.Name == name {
			return own
		}
	}
	return types.Image{}
}
