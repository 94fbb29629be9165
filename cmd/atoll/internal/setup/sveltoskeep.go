package setup

import (
	"cmp"
	"maps"
	"path"
	"slices"
)

// savedProfile is a profile in a manifest. Its zero value is one that is not there.
type savedProfile savedResource[clusterProfileSpec]

func readProfiles(manifest string) map[string]savedProfile {
	profiles := map[string]savedProfile{}
	for _, found := range readResources[clusterProfileSpec](manifest) {
		if found.Kind == profileKind {
			profiles[found.Metadata.Name] = savedProfile(found)
		}
	}
	return profiles
}

// version returns the one that the profile installs, since any other would upgrade or
// downgrade its running releases. For a new profile, it is the newest.
func (s savedProfile) version(chart Chart) string {
	for _, entry := range s.Spec.HelmCharts {
		if entry.ChartName == path.Base(chart.Name) {
			return cmp.Or(entry.ChartVersion, chart.Version)
		}
	}
	return chart.Version
}

func (s savedProfile) stopMatchingBehavior() string {
	return cmp.Or(s.Spec.StopMatchingBehavior, leavePolicies)
}

// adaptProfiles returns a manifest that neither upgrades nor uninstalls what the folder's has installed.
func (p *plan) adaptProfiles(last *record) []File {
	saved := readProfiles(p.manifestInDir())
	retired := readProfiles(last.Files[p.manifestName()])
	for _, chart := range p.site.Charts {
		if chart.Version == "" {
			continue
		}
		name := resourceName(chart.Name)
		delete(retired, name)
		if version := saved[name].version(chart); version != chart.Version {
			p.warn("the profile %s stays at %s; for its releases to move to %s, set its chartVersion", name, version, chart.Version)
		}
	}

	var kept []any
	for _, name := range slices.Sorted(maps.Keys(retired)) {
		profile, there := saved[name]
		if !there || profile.Spec.StopMatchingBehavior == leavePolicies {
			continue
		}
		guard := savedResource[clusterProfileSpec](profile).header()
		guard.Spec = map[string]string{"stopMatchingBehavior": profile.stopMatchingBehavior()}
		kept = append(kept, guard)
		p.warn("the profile %s stays although its chart is gone, since taking it out would uninstall its releases; "+
			"delete it once it has been applied with stopMatchingBehavior: %s", name, leavePolicies)
	}
	return []File{p.adaptManifest(p.sveltosResources(saved), kept)}
}
