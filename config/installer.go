package config

import (
	"slices"
	"strings"
)

// IsInstaller reports whether objects of a kind install charts or manifests, or say where those come from.
func IsInstaller(apiVersion, kind string) bool {
	group, _, _ := strings.Cut(apiVersion, "/")
	switch group {
	case "helm.toolkit.fluxcd.io", "source.toolkit.fluxcd.io", "kustomize.toolkit.fluxcd.io", "source.extensions.fluxcd.io", "fluxcd.controlplane.io":
		return true
	case "argoproj.io":
		return kind == "Application" || kind == "ApplicationSet"
	case "config.projectsveltos.io":
		return kind == "Profile" || kind == "ClusterProfile"
	case "k0rdent.mirantis.com":
		return slices.Contains([]string{
			"ServiceTemplate", "ClusterTemplate", "ProviderTemplate", "MultiClusterService", "ClusterDeployment", "ServiceSet", "Management", "Release",
		}, kind)
	case "helm.cattle.io":
		return kind == "HelmChart" || kind == "HelmChartConfig"
	case "helm.k0sproject.io":
		return kind == "Chart"
	}
	return false
}
