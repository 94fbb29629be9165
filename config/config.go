// Package config reads, validates and watches atoll.yaml.
//
// [Load] returns a [Config], or an [*Error] with the file, the line and the likely fix.
// [Watch] follows the file and all that it names. docs/configuration.md describes the keys,
// and docs/atoll.schema.json lists them for editors; tests hold both to the loader.
//
// Other files that people save are read here too, so that all forgive the same things:
// see [ReadText], [ReadPEM], [ReadValues] and [Secret.Read].
package config

import (
	"slices"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
)

// Config is a validated configuration with its defaults filled in and its paths made
// absolute. It is not changed once loaded.
type Config struct {
	// File is where the configuration came from, or "" for the defaults.
	File string

	Listen    []Listener
	Addresses []Address // at least one; the first serves clients that know no other
	TLS       TLS
	Auth      *Auth // nil lets anyone pull and push
	Data      string
	Offline   bool
	GC        GC
	Audit     Audit
	// ScrubRate is the bytes a second at which all content is rehashed. Zero turns that off.
	ScrubRate   int64
	DiskReserve Reserve

	Storage Storage
	Leader  Address // the zero value if there is none
	replica bool

	Inbox       string     // "" if there is none
	TrustedKeys PublicKeys // with any, only a bundle that one of them signed is imported
	PushTo      []Destination
	Signatures  []*SignatureRule
	immutable   []immutableRule

	Schedule    Schedule
	Platforms   []ocispec.Platform // empty means all
	Rewrite     Style
	KubeVersion string // for rendering; "" means Atoll's default
	Lock        string // "" if there is none; the file need not exist yet
	Sources     []Source
	Charts      []Chart // those with a Repo and a Name
	ChartGlobs  []Chart // those whose Name is a pattern: see [Chart.MatchesName]
	LocalCharts []Chart // those with a Path
	Images      []Image
	Files       []File
	Aliases     map[string]naming.ChartRepo // by name, without "@"

	OnDemand        OnDemand
	TagTTL          time.Duration
	DefaultUpstream string
	Upstreams       map[string]Upstream // by [naming.Host]
	Transparent     Transparent

	imageSources map[string]string // see ImageSource
	fileIndex    map[string]int    // see FileAt

	hosts []string // every upstream host that the file names

	// revision covers the file and all that was read along with it.
	revision digest.Digest
}

// DataMode is that of a new data folder. It may come to hold private content, so other users are kept out.
const DataMode = 0o750

// TLS names the user's own certificate. Its zero value means Atoll's own CA.
type TLS struct {
	CertFile string
	KeyFile  string
}

// ListsHost reports whether the configuration names host as an upstream.
func (c *Config) ListsHost(host string) bool {
	return slices.Contains(c.hosts, host) || c.OnDemand.listsHost(host)
}

// Names returns the resolver of names under this configuration.
func (c *Config) Names() naming.Resolver {
	return naming.Resolver{Hosts: c, Address: c.Addresses[0].Host, Upstreams: c.hosts}
}

// Equal reports whether both came from the same files, with the same content.
func (c *Config) Equal(other *Config) bool { return c.revision == other.revision }

// WithHost returns a copy of c that also names host as an upstream, as a command's
// argument does.
func (c *Config) WithHost(host string) *Config {
	wider := *c
	wider.hosts = append(slices.Clone(c.hosts), host)
	wider.revision = digest.FromString(c.revision.String() + host)
	return &wider
}

// ConfiguresChart reports whether an entry of charts is stored under name, or is a glob that matches it.
func (c *Config) ConfiguresChart(name string) bool {
	return slices.ContainsFunc(c.Charts, func(chart Chart) bool { return chart.stored == name }) || len(c.globsFor(name)) > 0
}
