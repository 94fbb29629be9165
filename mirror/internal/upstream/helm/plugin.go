package helm

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/helmpath"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config"
)

// Plugin is a downloader plugin; see https://helm.sh/docs/topics/plugins/#downloader-plugins.
type Plugin struct {
	Name    string
	dir     string
	command []string
}

// FindPlugin returns the plugin that downloads URLs of the given scheme.
func FindPlugin(scheme string) (Plugin, error) {
	for _, root := range filepath.SplitList(pluginPath()) {
		// A folder that cannot be read holds no plugin, which the error below says.
		entries, _ := os.ReadDir(root)
		for _, entry := range entries {
			if plugin, ok := readPlugin(filepath.Join(root, entry.Name()), scheme); ok {
				return plugin, nil
			}
		}
	}
	return Plugin{}, fmt.Errorf("no Helm downloader plugin in %s handles %s://; install one, or set HELM_PLUGINS", pluginPath(), scheme)
}

// readPlugin passes over a broken plugin, which must not disable the others.
func readPlugin(dir, scheme string) (Plugin, bool) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Plugin{}, false
	}
	var m manifest
	text, err := config.ReadText(filepath.Join(dir, "plugin.yaml"))
	if err != nil || yaml.Unmarshal(text, &m) != nil {
		return Plugin{}, false
	}
	command := m.command(scheme)
	return Plugin{Name: m.Name, dir: dir, command: command}, len(command) > 0
}

// Args returns the command line that prints the content of rawURL.
func (p Plugin) Args(rawURL string, repo Repository) []string {
	// The program always lies in the plugin's folder, whether or not the command says so.
	program := []string{filepath.Join(p.dir, os.Expand(p.command[0], func(name string) string {
		if name == "HELM_PLUGIN_DIR" {
			return ""
		}
		return os.Getenv(name)
	}))}
	return slices.Concat(program, p.command[1:], []string{repo.CertFile, repo.KeyFile, repo.CAFile, rawURL})
}

// Env returns the environment that Helm would give the plugin.
func (p Plugin) Env(repo Repository) []string {
	return append(os.Environ(),
		"HELM_BIN="+cmp.Or(os.Getenv("HELM_BIN"), "helm"),
		"HELM_DEBUG="+cmp.Or(os.Getenv("HELM_DEBUG"), "false"),
		"HELM_NAMESPACE="+cmp.Or(os.Getenv("HELM_NAMESPACE"), "default"),
		"HELM_CACHE_HOME="+helmpath.CachePath(),
		"HELM_CONFIG_HOME="+helmpath.ConfigPath(),
		"HELM_DATA_HOME="+helmpath.DataPath(),
		"HELM_PLUGINS="+pluginPath(),
		"HELM_REGISTRY_CONFIG="+RegistryConfig(),
		"HELM_REPOSITORY_CACHE="+cmp.Or(os.Getenv("HELM_REPOSITORY_CACHE"), helmpath.CachePath("repository")),
		"HELM_REPOSITORY_CONFIG="+repositoryConfig(),
		"HELM_PLUGIN_NAME="+p.Name,
		"HELM_PLUGIN_DIR="+p.dir,
		"HELM_PLUGIN_USERNAME="+repo.Username,
		"HELM_PLUGIN_PASSWORD="+repo.Password,
		"HELM_PLUGIN_PASS_CREDENTIALS_ALL=false",
	)
}

// manifest is a plugin.yaml, in Helm 3's form or in Helm 4's.
type manifest struct {
	Name string `json:"name"`

	Downloaders []struct {
		Command   string   `json:"command"`
		Protocols []string `json:"protocols"`
	} `json:"downloaders"`

	Type    string `json:"type"`
	Runtime string `json:"runtime"`
	Config  struct {
		Protocols []string `json:"protocols"`
	} `json:"config"`
	RuntimeConfig struct {
		PlatformCommand  platformCommands `json:"platformCommand"`
		ProtocolCommands []struct {
			Protocols       []string         `json:"protocols"`
			PlatformCommand platformCommands `json:"platformCommand"`
		} `json:"protocolCommands"`
	} `json:"runtimeConfig"`
}

// command returns the program and arguments that download scheme, or nil.
func (m manifest) command(scheme string) []string {
	for _, downloader := range m.Downloaders {
		if slices.Contains(downloader.Protocols, scheme) {
			return strings.Fields(downloader.Command)
		}
	}
	if m.Type != "getter/v1" || m.Runtime != "subprocess" || !slices.Contains(m.Config.Protocols, scheme) {
		return nil
	}
	for _, c := range m.RuntimeConfig.ProtocolCommands {
		if slices.Contains(c.Protocols, scheme) {
			return c.PlatformCommand.here()
		}
	}
	return m.RuntimeConfig.PlatformCommand.here()
}

type platformCommands []struct {
	OS      string   `json:"os"`
	Arch    string   `json:"arch"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// here returns the command that names this machine's platform most closely, or nil.
func (commands platformCommands) here() []string {
	for _, platform := range []string{runtime.GOOS + "/" + runtime.GOARCH, runtime.GOOS + "/", "/"} {
		for _, c := range commands {
			if words := strings.Fields(c.Command); len(words) > 0 && strings.EqualFold(c.OS+"/"+c.Arch, platform) {
				return append(words, c.Args...)
			}
		}
	}
	return nil
}
