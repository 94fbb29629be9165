package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/containerd/platforms"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"go.yaml.in/yaml/v3"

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

	owners map[string]owner
	logins map[string]Credentials // taken from repository URLs

	leaderAt value
}

func newLoader() *loader {
	return &loader{
		cfg: &Config{
			Rewrite:   StyleOCI,
			Schedule:  every(6 * time.Hour),
			OnDemand:  defaultOnDemand(),
			GC:        defaultGC(),
			TagTTL:    5 * time.Minute,
			Aliases:   map[string]naming.ChartRepo{},
			Upstreams: map[string]Upstream{},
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
		if err := l.decode(root); err != nil {
			return nil, err
		}
	}
	if err := l.environment(); err != nil {
		return nil, err
	}
	l.fillDefaults()
	if err := l.settleRole(); err != nil {
		return nil, err
	}
	return l.cfg, nil
}

// decode reads the top level. As in a Compose file, keys that begin with "x-" are the user's.
func (l *loader) decode(root value) error {
	keys := l.keys()
	return mapping(func(e entry) error {
		switch name := e.key.node.Value; {
		case strings.HasPrefix(name, "x-"):
			return nil
		case keys[name] == nil && e.value.hasAnchor():
			return e.key.errorf("unknown key %q; if it only holds anchors, call it x-%s; if not, %s", name, strings.TrimLeft(name, "._"), keys.suggest(name))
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
		"charts":          list(l.chart),
		"images":          list(l.image),
		"aliases":         mapping(l.alias),
		"onDemand":        l.onDemand,
		"tagTTL":          scalar(&c.TagTTL, duration),
		"defaultUpstream": scalar(&c.DefaultUpstream, l.host),
		"upstreams":       mapping(l.upstream),
		"gc":              c.GC.decode,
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
	for i := range c.Charts {
		c.Charts[i].KubeVersion = cmp.Or(c.Charts[i].KubeVersion, c.KubeVersion)
	}
	for host, login := range l.logins {
		if upstream := c.Upstreams[host]; upstream.Credentials.sources() == 0 {
			upstream.Credentials = login
			c.Upstreams[host] = upstream
		}
	}
	c.revision = l.contents.Digest()
}

// parseDocument returns the one YAML document in text. An empty text gives null.
func parseDocument(file string, text []byte) (value, error) {
	root := value{node: &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}, file: file}
	if err := checkSpaces(file, text); err != nil {
		return value{}, err
	}
	parser := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := parser.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return value{}, syntaxError(file, text, err)
		}
		switch next := root.child("", document.Content[0]); {
		case next.null():
		case root.null():
			root = next
		default:
			return value{}, next.errorf(`a second YAML document begins here; remove the "---" before it`)
		}
	}
}

var errMissing = errors.New("does not exist; create it or correct the path")

// unreadable is the error for a file that no other file names.
func unreadable(path string, err error) error {
	if errors.Is(err, errMissing) {
		err = fmt.Errorf("the file %w", errMissing)
	}
	return Position{File: path}.errorf("%v", err)
}

// read returns a file's text, and notes the file as part of the configuration.
func (l *loader) read(path string) ([]byte, error) {
	l.files = append(l.files, path)
	text, err := ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s %w", path, errMissing)
	}
	fmt.Fprintln(l.contents.Hash(), path, digest.FromBytes(text))
	return text, err
}

func (l *loader) path(s string) (string, error) {
	path, err := word(s)
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	if strings.HasPrefix(path, "~/") {
		return "", errors.New(`only a shell expands "~"; write the whole path`)
	}
	return filepath.Join(l.dir, path), nil
}

// file is path for a file that must be readable now.
func (l *loader) file(s string) (string, error) {
	path, err := l.path(s)
	if err != nil {
		return "", err
	}
	_, err = l.read(path)
	return path, err
}

// optionalFile is path for a file that may be written later.
func (l *loader) optionalFile(s string) (string, error) {
	path, err := l.path(s)
	if err == nil {
		_, _ = l.read(path) // whoever uses the file reports on it
	}
	return path, err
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

var (
	systems       = []string{"linux", "windows", "darwin", "freebsd", "wasi", "wasip1", "wasip2"}
	architectures = []string{"amd64", "arm64", "arm", "386", "ppc64le", "ppc64", "s390x", "riscv64", "loong64", "mips64le", "mips64", "wasm"}
)

func parsePlatform(s string) (ocispec.Platform, error) {
	platform, err := platforms.Parse(strings.TrimSpace(s))
	switch {
	case err != nil || !strings.Contains(s, "/"): // Parse would fill in this machine's other half
		return platform, fmt.Errorf("%q is not a platform; write it like linux/amd64 or linux/arm/v7", s)
	case !slices.Contains(systems, platform.OS):
		return platform, fmt.Errorf("unknown operating system %q; %s", platform.OS, suggest(platform.OS, systems))
	case !slices.Contains(architectures, platform.Architecture):
		return platform, fmt.Errorf("unknown architecture %q; %s", platform.Architecture, suggest(platform.Architecture, architectures))
	}
	return platform, nil
}
