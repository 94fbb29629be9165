package kind

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/pelletier/go-toml/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/setup"
	"github.com/atoll/atoll/cmd/atoll/internal/setup/merge"
)

// containerdConfig is a node's config.toml. Files that it imports are not read.
type containerdConfig struct {
	text string

	Version int `toml:"version"`
	Plugins struct {
		Version2 criConfig    `toml:"io.containerd.grpc.v1.cri"`
		Version3 imagesConfig `toml:"io.containerd.cri.v1.images"`
	} `toml:"plugins"`
}

type criConfig struct {
	downloadConfig
	Containerd struct {
		unpackConfig
		Runtimes map[string]struct{} `toml:"runtimes"`
	} `toml:"containerd"`
}

type imagesConfig struct {
	downloadConfig
	unpackConfig
	UseLocalImagePull bool `toml:"use_local_image_pull"`
}

type downloadConfig struct {
	Registry               *registryConfig `toml:"registry"`
	MaxConcurrentDownloads *int            `toml:"max_concurrent_downloads"`
	ImagePullWithSyncFs    bool            `toml:"image_pull_with_sync_fs"`
}

func (c downloadConfig) needsLocalPull() bool {
	const defaultDownloads = 3
	return c.ImagePullWithSyncFs ||
		c.MaxConcurrentDownloads != nil && *c.MaxConcurrentDownloads != defaultDownloads ||
		c.Registry != nil && len(c.Registry.Configs)+len(c.Registry.Auths) > 0
}

type unpackConfig struct {
	DiscardUnpackedLayers      bool  `toml:"discard_unpacked_layers"`
	DisableSnapshotAnnotations *bool `toml:"disable_snapshot_annotations"`
}

func (c unpackConfig) needsLocalPull() bool {
	return c.DiscardUnpackedLayers || c.DisableSnapshotAnnotations != nil && !*c.DisableSnapshotAnnotations
}

type registryConfig struct {
	ConfigPath string              `toml:"config_path"`
	Mirrors    map[string]struct{} `toml:"mirrors"`
	Configs    map[string]struct{} `toml:"configs"`
	Auths      map[string]struct{} `toml:"auths"`
}

func parseContainerdConfig(text string) (containerdConfig, error) {
	config := containerdConfig{text: text}
	err := toml.Unmarshal([]byte(text), &config)
	return config, err
}

// registry returns the table that containerd goes by, and its header. In a file of version 2,
// the old table takes the place of the new one.
func (c containerdConfig) registry() (registryConfig, string) {
	old := c.Plugins.Version2.Registry
	current := c.Plugins.Version3.Registry
	if c.Version >= 3 || old == nil && current != nil {
		return *cmp.Or(current, &registryConfig{}), setup.RegistryTable3
	}
	return *cmp.Or(old, &registryConfig{}), setup.RegistryTable2
}

// hostsDir returns the first of the folders in which containerd looks for a host's file.
func (c containerdConfig) hostsDir() string {
	registry, _ := c.registry()
	first, _, _ := strings.Cut(registry.ConfigPath, ":")
	return cmp.Or(first, defaultHostsDir)
}

// pullsLocally reports whether a setting keeps containerd from pulling by its transfer service, as
// kind's discard_unpacked_layers does. See CheckLocalImagePullConfigs in containerd's internal/cri/config.
func (c containerdConfig) pullsLocally() bool {
	old := c.Plugins.Version2
	current := c.Plugins.Version3
	switch {
	case current.UseLocalImagePull, current.downloadConfig.needsLocalPull(), current.unpackConfig.needsLocalPull():
		return true
	case c.Version >= 3:
		return false
	default: // containerd carries over the keys of the old containerd table only if it has runtimes
		return old.needsLocalPull() || len(old.Containerd.Runtimes) > 0 && old.Containerd.needsLocalPull()
	}
}

// readsHostsDir reports whether a containerd that prints this for --version finds the files in hostsDir.
// config_path has a default from 2.2 on, which is a list. The transfer service, which pulls from 2.1
// on, takes a list as one path: https://github.com/containerd/containerd/issues/12808.
func (c containerdConfig) readsHostsDir(version string) bool {
	registry, _ := c.registry()
	switch {
	case registry.ConfigPath == "":
		return atLeast(version, "2.2") && c.pullsLocally()
	case strings.Contains(registry.ConfigPath, ":"):
		return !atLeast(version, "2.1") || c.pullsLocally()
	default:
		return true
	}
}

// withConfigPath returns the text with hostsDir alone for config_path.
func (c containerdConfig) withConfigPath() (string, error) {
	return c.merge("", c.setting(c.hostsDir()))
}

// restored returns the text as it was before original was repaired. Other edits since then stay.
func (c containerdConfig) restored(original containerdConfig) (string, error) {
	repaired, err := original.withConfigPath()
	if err != nil || repaired == c.text {
		return original.text, err
	}
	now, _ := c.registry()
	if now.ConfigPath != original.hostsDir() {
		return c.text, nil
	}
	before, _ := original.registry()
	return c.merge(c.setting(now.ConfigPath), c.setting(before.ConfigPath))
}

// setting returns the table with this config_path, or with none.
func (c containerdConfig) setting(configPath string) string {
	_, header := c.registry()
	line, _ := toml.Marshal(struct { // a string always encodes
		ConfigPath string `toml:"config_path,omitempty"`
	}{configPath})
	return header + "\n" + string(line)
}

func (c containerdConfig) merge(last, wanted string) (string, error) {
	text, err := merge.TOML(strings.ReplaceAll(c.text, "\r\n", "\n"), last, wanted)
	if strings.Contains(c.text, "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text, err
}

// containerdRelease finds the release in what containerd prints for --version.
var containerdRelease = regexp.MustCompile(`^containerd \S+ v?(\d+\.\d+)`)

// atLeast is false for a build that names no release.
func atLeast(printed, release string) bool {
	match := containerdRelease.FindStringSubmatch(printed)
	if match == nil {
		return false
	}
	version, err := semver.NewVersion(match[1])
	return err == nil && !version.LessThan(semver.MustParse(release))
}
