package config

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
)

// Load reads the configuration at path, and the files that it names. With an empty
// path it returns the defaults. ATOLL_LISTEN, ATOLL_DATA and ATOLL_ADDRESSES apply to
// either. A mistake is reported as an [*Error].
func Load(path string) (*Config, error) {
	return newLoader().load(path)
}

// loader holds the state of one Load.
type loader struct {
	cfg *Config
	dir string // what relative paths start from

	files    []string // all that were read, or tried
	contents digest.Digester
	// confined, if set, reads files in place of the disk.
	confined func(path string) ([]byte, error)

	owners map[string]owner
	logins map[string]Credentials // taken from repository URLs

	leaderAt, transparentAt, pushToAt value
}

func newLoader() *loader {
	return &loader{
		cfg: &Config{
			Rewrite:   StyleOCI,
			Schedule:  every(6 * time.Hour),
			OnDemand:  defaultOnDemand(),
			GC:        defaultGC(),
			Audit:     Audit{MaxSize: DefaultAuditSize},
			ScrubRate: 16e6,
			TagTTL:    5 * time.Minute,
			Aliases:   map[string]naming.ChartRepo{},
			Upstreams: map[string]Upstream{},

			imageSources: map[string]string{},
			fileIndex:    map[string]int{},
		},
		contents: digest.Canonical.Digester(),
		owners:   map[string]owner{},
		logins:   map[string]Credentials{},
	}
}

func (l *loader) load(path string) (*Config, error) {
	abs, err := filepath.Abs(cmp.Or(path, "atoll.yaml"))
	if err != nil {
		return nil, err
	}
	l.dir = filepath.Dir(abs)
	if path != "" {
		l.cfg.File = abs
		text, err := l.read(abs)
		if err != nil {
			return nil, unreadable(path, err)
		}
		root, err := parseDocument(path, text)
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(l.decode(root), l.checkDefaultPorts()); err != nil {
			return nil, err
		}
	}
	if err := l.environment(); err != nil {
		return nil, err
	}
	l.fillDefaults()
	if err := cmp.Or(l.resolveRole(), l.resolveTransparent(), l.checkPushTo(), l.cfg.checkRules(), l.cfg.checkKeep(), l.cfg.checkImmutable()); err != nil {
		return nil, err
	}
	return l.cfg, nil
}

// decode reads the top level. As in a Compose file, keys that begin with "x-" are the user's.
func (l *loader) decode(root value) error {
	keys := l.keys()
	return mapping(func(e entry) error {
		if strings.HasPrefix(e.key.node.Value, "x-") {
			return nil
		}
		return keys.decodeEntry(e)
	})(root)
}

func (l *loader) keys() fields {
	c := l.cfg
	return fields{
		"listen":          scalars(&c.Listen, l.listener),
		"addresses":       scalars(&c.Addresses, ParseAddress),
		"tls":             l.tls,
		"auth":            l.auth,
		"data":            scalar(&c.Data, l.path),
		"offline":         scalar(&c.Offline, boolean),
		"schedule":        scalar(&c.Schedule, parseSchedule),
		"platforms":       scalars(&c.Platforms, parsePlatform),
		"rewrite":         scalar(&c.Rewrite, oneOf(StyleOCI, StyleClassic, StyleNone)),
		"kubeVersion":     scalar(&c.KubeVersion, ParseKubeVersion),
		"lock":            scalar(&c.Lock, l.optionalFile),
		"inbox":           scalar(&c.Inbox, l.path),
		"trustedKeys":     l.trustedKeys,
		"pushTo":          l.pushTo,
		"signatures":      list(l.signatureRule),
		"immutable":       list(c.addImmutable),
		"sources":         list(l.source),
		"charts":          list(l.chart),
		"images":          list(l.image),
		"files":           list(l.plainFile),
		"aliases":         mapping(l.alias),
		"imageSources":    mapping(l.imageSource),
		"onDemand":        l.onDemand,
		"tagTTL":          scalar(&c.TagTTL, ParseDuration),
		"defaultUpstream": scalar(&c.DefaultUpstream, l.host),
		"upstreams":       mapping(l.upstream),
		"transparent":     l.transparent,
		"gc":              c.GC.decode,
		"audit":           c.Audit.decode,
		"scrubRate":       scalar(&c.ScrubRate, parseSize),
		"diskReserve":     scalar(&c.DiskReserve, parseReserve),
		"storage":         l.storage,
		"leader":          l.leader,
	}
}

func (l *loader) fillDefaults() {
	c := l.cfg
	c.Data = cmp.Or(c.Data, filepath.Join(l.dir, "atoll-data"))
	if len(c.Listen) == 0 {
		c.Listen = []Listener{{Addr: "127.0.0.1:5000"}}
	}
	if len(c.Addresses) == 0 {
		c.Addresses = []Address{c.Listen[0].localAddress()}
	}
	for _, charts := range [][]Chart{c.Charts, c.ChartGlobs, c.LocalCharts} {
		for i := range charts {
			charts[i].KubeVersion = cmp.Or(charts[i].KubeVersion, c.KubeVersion)
		}
	}
	for i := range c.Sources {
		template := &c.Sources[i].Template
		template.KubeVersion = cmp.Or(template.KubeVersion, c.KubeVersion)
	}
	for i := range c.Files {
		c.Files[i].Template.KubeVersion = c.KubeVersion
	}
	for host, login := range l.logins {
		if upstream := c.Upstreams[host]; upstream.Credentials.sources() == 0 {
			upstream.Credentials = login
			c.Upstreams[host] = upstream
		}
	}
	c.revision = l.contents.Digest()
}

func (l *loader) tls(v value) error {
	t := &l.cfg.TLS
	if err := (fields{"certFile": scalar(&t.CertFile, l.file), "keyFile": scalar(&t.KeyFile, l.file)}).decode(v); err != nil {
		return err
	}
	if (t.CertFile == "") != (t.KeyFile == "") {
		return v.errorf("certFile and keyFile go together; set both")
	}
	return nil
}

var dataLine = regexp.MustCompile(`(?m)^data:.*`)

// DataOf returns the data folder of a config file that [Load] refuses. It reads that
// key's line alone, so that a mistake elsewhere does not hide where the daemon is.
func DataOf(file string) (string, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return "", err
	}
	l := newLoader()
	l.dir = filepath.Dir(file)
	text, readErr := l.read(file)
	root, err := parseDocument(file, dataLine.Find(text))
	err = cmp.Or(readErr, err)
	if err == nil {
		err = cmp.Or(l.decode(root), l.environment())
	}
	l.fillDefaults()
	return l.cfg.Data, err
}
