package setup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
)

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
	here place = iota
	onNode
	inPod
)

// Targets returns every kind of client that [Render] knows.
func Targets() []Target {
	return []Target{
		{Name: "helm", Title: "Helm", Summary: "a script that adds every chart repository", Transparent: true, Registry: true, runs: here, render: helm},
		{Name: "docker", Title: "Docker", Summary: "daemon.json and the CA", Dir: "/etc/docker", Transparent: true, Registry: true, runs: here, render: docker},
		{Name: "podman", Title: "Podman and skopeo", Summary: "registries.conf and the CA", Dir: "/etc/containers", Registry: true, runs: here, render: podman},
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

// Options are the user's choices. The zero value takes every default.
type Options struct {
	// Address is one of the site's, with or without its scheme.
	Address string

	// Dir is the absolute path of the folder that the files will be in.
	Dir string

	Namespace string

	// Tenant is a namespace for Flux's resources, other than that of its controllers.
	Tenant string

	// Sidecars are further containers of Argo CD's repo server that are to get patches.
	Sidecars []string

	// Names are further hosts, such as localhost:5001, that mean Atoll in an image's name.
	Names []string

	// Via is the client's way to Atoll. The default is the proxy where Atoll is one.
	Via Via

	// NoProxy are further hosts that the client reaches without the proxy.
	NoProxy []string

	filled *config.Destination // see ForRegistry
}

// Result is a client's config.
type Result struct {
	Target   string   `json:"target"`
	Address  string   `json:"address"`
	Dir      string   `json:"dir"` // what the files' paths are relative to; "" is any folder
	Files    []File   `json:"files"`
	Patches  []Patch  `json:"patches"`
	Notes    []Note   `json:"notes"`
	Warnings []string `json:"warnings"`

	// Main is the one file that the client's config may be redirected to. It is empty if there is none.
	Main File `json:"-"`
	// Server is what people call that which is at Address.
	Server string `json:"-"`

	// instance keeps its files apart from those of the target's other results in one folder.
	instance string

	// A target may look at the folder before and after [Result.Write] writes to it.
	fit    func(last *record) []File
	review func() (warnings []string)
}

// name is what the result's files are called after.
func (r *Result) name() string { return strings.TrimSuffix(r.Target+"-"+r.instance, "-") }

// File is what Atoll needs in one of a client's files.
type File struct {
	Path    string `json:"path"` // relative, with slashes
	Content string `json:"content"`

	// implied is what the client takes the file to hold while there is none.
	implied string

	// handedOver are resources that stay in the file as the user's, each with the fields that it gains.
	handedOver string
}

// Note is a step that is left to the user.
type Note struct {
	Text string `json:"text"`
	Code string `json:"code,omitempty"` // a command or lines of config, to copy
}

// Render returns the config for the target of this name. It reads and writes nothing.
// A target or an option that cannot be had is a [problem.Misuse].
func Render(name string, site Site, opts Options) (*Result, error) {
	targets := Targets()
	i := slices.IndexFunc(targets, func(t Target) bool { return t.Name == name || slices.Contains(t.Aliases, name) })
	if i < 0 {
		return nil, problem.New(problem.Misuse, "there is no target %q", name).Fix("see atoll setup --help")
	}
	target := targets[i]
	if err := site.check(); err != nil {
		return nil, fmt.Errorf("this Atoll cannot be set up for: %w", err)
	}
	opts.Dir, opts.Namespace = cmp.Or(opts.Dir, target.Dir), cmp.Or(opts.Namespace, target.Namespace)
	if err := opts.check(); err != nil {
		return nil, problem.New(problem.Misuse, "%w", err)
	}
	address, err := target.reach(site, opts.Address)
	if err != nil {
		return nil, problem.New(problem.Misuse, "%w", err)
	}
	opts.Via, err = target.chooseVia(site, opts.Via)
	if err != nil {
		return nil, problem.New(problem.Misuse, "%w", err)
	}
	p := &plan{site: site, opts: opts, at: address, runs: target.runs,
		Result: Result{Target: target.Name, Address: address.String(), Dir: opts.Dir, Files: []File{}, Patches: []Patch{}, Notes: []Note{}, Warnings: []string{}}}
	p.Server = "Atoll"
	if p.inRegistry() {
		p.Server = "the registry"
	}
	p.warnOfLoopback()
	target.render(p)
	if p.err != nil {
		return nil, p.err
	}
	return &p.Result, nil
}

func (p *plan) warnOfLoopback() {
	if !naming.Loopback(p.at.Host) || p.runs == here {
		return
	}
	where := map[place]string{onNode: "on any other machine, or in a node's container,", inPod: "in a pod"}[p.runs]
	remedy := "list an address that reaches it from there under addresses, and pick it with --address"
	if p.inRegistry() {
		remedy = "push to it, and run this, under a name that reaches it from there"
	}
	p.warn("%s %s does not lead to %s; %s", where, p.at.Hostname(), p.Server, remedy)
}

func (o Options) check() error {
	for _, name := range append([]string{o.Namespace, o.Tenant}, o.Sidecars...) {
		if name != "" && !validLabel(name) {
			return fmt.Errorf("%q is not a name that Kubernetes allows; use at most 63 lower-case letters, digits and dashes", name)
		}
	}
	for _, name := range o.Names {
		if !config.ValidHost(name) {
			return fmt.Errorf("%q is not a host; write it like localhost:5001", name)
		}
	}
	for _, entry := range o.NoProxy {
		if !validNoProxy(entry) {
			return fmt.Errorf("%q cannot stand in NO_PROXY; write it like git.corp, .corp or 10.0.0.0/8, in lower case", entry)
		}
	}
	return nil
}

func validLabel(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }
