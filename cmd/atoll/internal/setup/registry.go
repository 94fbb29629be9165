package setup

import (
	"fmt"
	"path"
	"strings"

	certutil "k8s.io/client-go/util/cert"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
)

// Filled is a registry that atoll push has filled.
type Filled struct {
	config.Destination
	// Settings are Atoll's own way there.
	Settings config.Upstream
	Login    bool // a pull needs one
	Holdings Holdings
	// Offline means that clients are to try no upstream for what it lacks.
	Offline bool
}

// ForRegistry is [Render] for clients that pull from that registry, and never reach Atoll.
func ForRegistry(target Target, cfg *config.Config, registry Filled, opts Options) (*Result, error) {
	address := config.Address{Scheme: "https", Host: registry.Host}
	if standIn := registry.Settings.URL; standIn != nil && naming.URLHost(standIn) == registry.Host {
		address.Scheme = standIn.Scheme
	}
	ca, err := certificatesIn(registry.Settings.CAFile)
	if err != nil {
		return nil, err
	}
	site := Site{
		Addresses: []string{address.String()}, CA: ca, Offline: registry.Offline, Login: registry.Login, Rewrite: config.StyleOCI,
		Registries: registries(cfg, registry.Holdings), Charts: charts(cfg, registry.Holdings),
	}
	opts.filled = &registry.Destination
	return Render(target.Name, site, opts)
}

// certificatesIn returns those of a file, which may be "", with nothing around them.
func certificatesIn(file string) (string, error) {
	if file == "" {
		return "", nil
	}
	text, err := config.ReadPEM(file)
	if err != nil {
		return "", err
	}
	certs, err := certutil.ParseCertsPEM(text)
	if err != nil {
		return "", problem.New(problem.Misuse, "%s holds no certificate in PEM form", file).Fix("check caFile")
	}
	plain, err := certutil.EncodeCertificates(certs...)
	return string(plain), err
}

// inRegistry reports whether the client pulls from a registry that was filled, which has no
// index.yaml and reads no ?ns=, and not from Atoll.
func (p *plan) inRegistry() bool { return p.opts.filled != nil }

// noteLogin adds a note that begins with the need for one.
func (p *plan) noteLogin(rest string, code ...string) {
	p.note(strings.ToUpper(p.Server[:1])+p.Server[1:]+" needs a login"+rest, code...)
}

// nameThere returns the name by which the client pulls a repository or a folder at Atoll, less the host.
func (p *plan) nameThere(name string) string {
	if p.inRegistry() {
		return p.opts.filled.Repository(name)
	}
	return name
}

// location is nameThere with the host.
func (p *plan) location(name string) string { return path.Join(p.at.Host, p.nameThere(name)) }

// noteNewRegistries is for a client that has an entry for each upstream.
func (p *plan) noteNewRegistries() {
	if p.inRegistry() {
		p.note(fmt.Sprintf("Only these are pulled from %s: %s. Run this again when a push brings images of another.", p.location(""), strings.Join(p.upstreams(), ", ")))
	}
}
