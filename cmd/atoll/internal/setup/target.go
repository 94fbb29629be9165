package setup

// Target is a kind of client.
type Target struct {
	Name    string
	Aliases []string
	Title   string // the clients, for a heading
	Summary string // what is written for them

	// Dir is where the client reads its files, or "" if it has no such place.
	Dir string

	// Namespace is where its resources go, or "" if it has none.
	Namespace string

	// Transparent means that it has settings for that mode.
	Transparent bool

	// Registry means that it can also be led to a registry that a push has filled.
	Registry bool

	// isDNS means that it is itself that way to Atoll, and has no settings for another.
	isDNS bool

	// tlsLogin means that it logs in only over HTTPS.
	tlsLogin bool

	runs   place
	render func(*plan)
}

// place is where a client runs, which decides what localhost means to it.
type place int

const (
	onWorkstation place = iota
	onNode
	inPod
)

// Targets returns every kind of client that [Render] knows.
func Targets() []Target {
	return []Target{
		{Name: "helm", Title: "Helm", Summary: "a script that adds every chart repository", Transparent: true, Registry: true, runs: onWorkstation, render: helm},
		{Name: "docker", Title: "Docker", Summary: "daemon.json and the CA", Dir: "/etc/docker", Transparent: true, Registry: true, runs: onWorkstation, render: docker},
		{Name: "podman", Title: "Podman and skopeo", Summary: "registries.conf and the CA", Dir: "/etc/containers", Registry: true, runs: onWorkstation, render: podman},
		{Name: "crio", Aliases: []string{"cri-o"}, Title: "CRI-O", Summary: "registries.conf and the CA", Dir: "/etc/containers", Registry: true, runs: onNode, render: crio},
		{Name: "containerd", Title: "containerd, nerdctl and ctr", Summary: "hosts.toml files and the CA", Dir: containerdDir, Transparent: true, Registry: true, runs: onNode, render: containerd},
		{Name: "k3s", Aliases: []string{"k3d"}, Title: "k3s and k3d", Summary: "registries.yaml and the CA", Dir: "/etc/rancher/k3s", Registry: true, runs: onNode, render: k3s},
		{Name: "rke2", Title: "RKE2", Summary: "registries.yaml and the CA", Dir: "/etc/rancher/rke2", Registry: true, runs: onNode, render: rke2},
		{Name: "kubespray", Title: "kubespray", Summary: "inventory variables and the CA", runs: onNode, render: kubespray},
		{Name: "flux", Title: "Flux", Summary: "a HelmRepository for each repository, and patches for the CA and the proxy", Namespace: "flux-system", Transparent: true, Registry: true, runs: inPod, render: flux},
		{Name: "argocd", Title: "Argo CD", Summary: "a Secret for each repository, and patches for the CA, the login and the proxy", Namespace: "argocd", Transparent: true, Registry: true, runs: inPod, render: argocd},
		{Name: "sveltos", Title: "Sveltos", Summary: "a ClusterProfile for each chart", Namespace: "projectsveltos", tlsLogin: true, runs: inPod, render: sveltos},
		{Name: "coredns", Title: "CoreDNS", Summary: "the lines that lead upstreams' names to Atoll", Namespace: "kube-system", isDNS: true, runs: inPod, render: coredns},
	}
}
