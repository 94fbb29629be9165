package setup

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
)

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
	opts.Dir = cmp.Or(opts.Dir, target.Dir)
	opts.Namespace = cmp.Or(opts.Namespace, target.Namespace)
	if err := opts.check(); err != nil {
		return nil, problem.New(problem.Misuse, "%w", err)
	}
	address, err := target.clientAddress(site, opts.Address)
	if err != nil {
		return nil, problem.New(problem.Misuse, "%w", err)
	}
	opts.Via, err = target.chooseVia(site, opts.Via)
	if err != nil {
		return nil, problem.New(problem.Misuse, "%w", err)
	}
	p := &plan{site: site, opts: opts, at: address, runs: target.runs}
	p.Result = Result{
		Target:   target.Name,
		Address:  address.String(),
		Dir:      opts.Dir,
		Server:   "Atoll",
		Files:    []File{},
		Patches:  []Patch{},
		Notes:    []Note{},
		Warnings: []string{},
	}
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
	if !naming.Loopback(p.at.Host) || p.runs == onWorkstation {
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
