package compose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// reporter tells the site what one service pulls.
type reporter struct {
	*project
	merged merged
	// built has the images that the project builds, by [canonical].
	built map[string]bool
}

func (p *project) builtImages(all []merged) map[string]bool {
	built := map[string]bool{}
	for _, service := range all {
		if service.Build == nil {
			continue
		}
		image, _ := p.placeOf(service.Image)
		built[canonical(cmp.Or(image, p.name+"-"+service.Name))] = true
		for _, tag := range service.Build.Tags {
			built[canonical(tag)] = true
		}
	}
	return built
}

// canonical returns one spelling for all of an image's.
func canonical(image string) string {
	ref, err := naming.ParseImageRepository(image)
	if err != nil {
		return image
	}
	if ref.Reference() == "" {
		ref.Tag = "latest"
	}
	return ref.String()
}

func (r reporter) report() {
	service := r.merged
	image, where := r.placeOf(service.Image)
	switch {
	case service.err != nil:
		r.unresolved(service.at, service.err)
	case service.Provider != nil:
		r.warn(service.at, problem.New("", "a provider's plugin runs it, and Atoll cannot know what that pulls").
			Fix("list any such image under images"))
	case image != "":
		r.addOwnImage(where.at, image)
	case service.Build == nil:
		r.reportIncomplete()
	}
	if len(service.Models) > 0 {
		r.warn(service.at, problem.New("", "it uses a model, which Atoll does not take for an image").
			Fix("list the model under images to mirror it"))
	}
	if service.Build != nil {
		r.addBuild(service.Build)
	}
	r.addVolumes(service.Volumes)
	for _, hook := range service.PreStart {
		r.addPlaced(hook.Image)
		r.addVolumes(hook.Volumes)
	}
}

func (r reporter) reportIncomplete() {
	err := problem.New("", "it has neither an image nor a build").Fix("add one, or list the files that complete it in COMPOSE_FILE in .env")
	if r.strict && len(r.faults) == 0 {
		r.unresolved(r.merged.at, err)
	} else {
		r.warn(r.merged.at, err)
	}
}

// pullingPolicies ask the registry though the image is there, as does every_DURATION.
var pullingPolicies = []string{types.PullPolicyAlways, types.PullPolicyRefresh, "daily", "weekly"}

func (r reporter) addOwnImage(at site.Origin, image string) {
	switch policy := r.merged.PullPolicy; {
	case slices.Contains(pullingPolicies, policy), strings.HasPrefix(policy, "every_"):
		r.pull(at, image)
	case policy == types.PullPolicyNever && !r.built[canonical(image)]:
		r.addUnpulled(at, image)
	default:
		r.addImage(at, image)
	}
}

// addUnpulled takes an image that must be there before Compose starts. A script may pull it, or build it.
func (r reporter) addUnpulled(at site.Origin, image string) {
	owner, _, hasOwner := strings.Cut(image, "/")
	// Podman puts what it builds under localhost.
	if hasOwner && owner != "localhost" && !site.IsUnknown(image) {
		r.scope.AddImageAs(ofService(at, r.merged.Name), image, mirror.KindReferenced)
		return
	}
	r.warn(at, problem.New("", "its image %s is not mirrored, since its pull_policy is never", site.Readable(image)).
		Fix("list it under images if it comes from a registry"))
}

func (r reporter) addVolumes(volumes []types.ServiceVolumeConfig) {
	for _, volume := range volumes {
		if volume.Type == types.VolumeTypeImage {
			r.addPlaced(volume.Source)
		}
	}
}

func (r reporter) addPlaced(value string) {
	if image, where := r.placeOf(value); image != "" {
		r.addImage(where.at, image)
	}
}

// addImage passes over what the project builds.
func (r reporter) addImage(at site.Origin, image string) {
	if !r.built[canonical(image)] {
		r.pull(at, image)
	}
}

func (r reporter) pull(at site.Origin, image string) {
	if site.IsUnknown(image) {
		r.unresolved(at, errUnset("its image", image))
		return
	}
	r.scope.AddImage(ofService(at, r.merged.Name), image)
}

func (r reporter) unresolved(at site.Origin, err error) {
	r.scope.Unresolved(ofService(at, r.merged.Name), err)
}

func (r reporter) warn(at site.Origin, err error) {
	r.scope.Warn(ofService(at, r.merged.Name), err)
}

// ofService lets messages and skip name the service.
func ofService(at site.Origin, name string) site.Origin {
	at.Object = "service/" + name
	return at
}
