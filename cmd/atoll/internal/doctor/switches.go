package doctor

import "fmt"

// plainSwitches says how each client is made to speak plain HTTP to host.
func plainSwitches(host string) []Switch {
	return []Switch{
		{"helm, oras, ctr", "--plain-http"},
		{"docker", fmt.Sprintf(`"insecure-registries": [%q] in daemon.json`, host)},
		{"containerd, kind", fmt.Sprintf(`[host."http://%s"] in certs.d/%[1]s/hosts.toml`, host)},
		{"k3s, RKE2", fmt.Sprintf(`endpoint: ["http://%s"] in registries.yaml`, host)},
		{"nerdctl", "--insecure-registry"},
		{"podman, skopeo", "--tls-verify=false"},
		{"CRI-O", "insecure = true in registries.conf"},
		{"crane", "--insecure"},
		{"Flux", "spec.insecure: true"},
		{"Argo CD", `insecureOCIForceHttp: "true" in the repository's Secret`},
		{"Sveltos", "registryCredentialsConfig.plainHTTP: true"},
	}
}

// trustSwitches says how each client is made to trust the CA of host.
func trustSwitches(host string) []Switch {
	return []Switch{
		{"helm, oras, atoll doctor", "--ca-file ca.crt"},
		{"Atoll, to mirror it", fmt.Sprintf("caFile for %s under upstreams", host)},
		{"docker", fmt.Sprintf("/etc/docker/certs.d/%s/ca.crt", host)},
		{"containerd, kind, nerdctl", fmt.Sprintf(`ca = "ca.crt" in certs.d/%s/hosts.toml`, host)},
		{"k3s, RKE2", "tls.ca_file in registries.yaml"},
		{"podman, skopeo, CRI-O", fmt.Sprintf("/etc/containers/certs.d/%s/ca.crt", host)},
		{"crane, and most on Linux", "SSL_CERT_FILE=ca.crt"},
		{"Flux", "spec.certSecretRef"},
		{"Argo CD", "the ConfigMap argocd-tls-certs-cm"},
		{"Sveltos", "registryCredentialsConfig.ca"},
	}
}
