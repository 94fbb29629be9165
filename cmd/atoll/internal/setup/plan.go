package setup

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// caName differs from ca.crt, which may be the user's.
const caName = "atoll-ca.crt"

// plan is a Result in the making.
type plan struct {
	Result
	site Site
	opts Options
	at   config.Address
	runs place
	err  error
}

func (p *plan) plainHTTP() bool { return p.at.Scheme == "http" }

func (p *plan) needsCA() bool { return !p.plainHTTP() && p.site.CA != "" }

// ownHosts returns every host that means Atoll itself in an image's name.
func (p *plan) ownHosts() []string {
	hosts := slices.Clone(p.opts.Names)
	for _, address := range p.site.addresses() {
		hosts = append(hosts, address.Host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// upstreams returns the registries that are not also a name of Atoll's.
func (p *plan) upstreams() []string {
	own := p.ownHosts()
	hosts := slices.Compact(slices.Sorted(slices.Values(p.site.Registries)))
	return slices.DeleteFunc(hosts, func(host string) bool { return slices.Contains(own, host) })
}

// endpoint returns the URL at which containerd gets an upstream's images. It names the
// upstream in ?ns=, where loopback means Atoll itself, so such a host goes in the path.
func (p *plan) endpoint(upstream string) (url string, hasPath bool) {
	if naming.Loopback(upstream) || p.inRegistry() {
		return p.at.String() + "/v2/" + p.nameThere(naming.HostSegment(upstream)), true
	}
	return p.at.String(), false
}

// path returns where a file will be, for a command.
func (p *plan) path(name string) string { return path.Join(p.Dir, name) }

func (p *plan) file(name, content string) {
	p.Files = append(p.Files, File{Path: name, Content: content})
}

func (p *plan) mainFile(name, content string) {
	p.file(name, content)
	p.Main = File{Path: name, Content: content}
}

func (p *plan) note(text string, code ...string) {
	p.Notes = append(p.Notes, Note{Text: text, Code: strings.Join(code, "\n")})
}

func (p *plan) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func (p *plan) toml(value any) string {
	text, err := toml.Marshal(value)
	p.err = errors.Join(p.err, err)
	return string(text)
}

func (p *plan) yaml(documents ...any) string {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	for _, document := range documents {
		p.err = errors.Join(p.err, encoder.Encode(document))
	}
	return text.String()
}

// shell returns a command of which a POSIX shell reads every word as it is.
func shell(words ...string) string { return shellescape.QuoteCommand(words) }

// The commands that need a login take it from these variables.
const (
	usernameWord = `"${ATOLL_USERNAME:?}"`
	passwordWord = `"${ATOLL_PASSWORD:?}"`
)
