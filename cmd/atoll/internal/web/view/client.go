package view

import (
	"net/http"
	"path"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
)

// CAFile is what commands call the file of /ca.crt.
const CAFile = "atoll-ca.crt"

// Client is how one request reached Atoll.
type Client struct {
	// Address is the one in use, and Served the one of the config whose charts it gets.
	Address, Served config.Address

	// CA means that HTTPS needs /ca.crt.
	CA bool
}

// ClientOf reads r's address. A proxy's headers can only choose among the config's, and a
// Host that is no plain name counts for nothing.
func ClientOf(r *http.Request, cfg *config.Config, hasCA bool) Client {
	scheme := "http"
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		scheme = "https"
	}
	served := cfg.AddressFor(scheme, r.Host)
	c := Client{Address: served, Served: served}
	if forwarded := r.Header.Get("X-Forwarded-Host"); cfg.IsAddress(forwarded) {
		c.Address = cfg.AddressFor(scheme, forwarded)
	} else if direct, err := config.ParseAddress(scheme + "://" + r.Host); err == nil && direct.Host != served.Host {
		c.Address = direct
	}
	c.CA = hasCA && c.Address.Scheme == "https"
	return c
}

// Command is a line for a POSIX shell.
type Command struct {
	Title string `json:"title"`
	Line  string `json:"line"`
}

func command(title string, words ...string) Command {
	return Command{Title: title, Line: shellescape.QuoteCommand(words)}
}

var notInRelease = regexp.MustCompile(`[^a-z0-9]+`)

func (c Client) chartCommands(chart *store.Chart) []Command {
	var ca, oci []string
	if c.CA {
		ca = []string{"--ca-file", CAFile}
	}
	if oci = ca; c.Address.Scheme == "http" {
		oci = []string{"--plain-http"}
	}
	helm := func(title string, flags []string, args ...string) Command {
		if args[0] == "install" && chart.Metadata.Type == "library" { // which Helm refuses to install
			title, args = strings.Replace(title, "Install", "Pull", 1), append([]string{"pull"}, args[2:]...)
		}
		return command(title, append(append(append([]string{"helm"}, args...), "--version", chart.Metadata.Version), flags...)...)
	}
	release := notInRelease.ReplaceAllString(path.Base(chart.Repo), "-")
	commands := []Command{helm("Install from the registry", oci, "install", release, "oci://"+c.Address.Host+"/"+chart.Repo)}
	if chart.Record.VendoredFallback() {
		return commands // no index lists it
	}
	if name := naming.Listed(chart.Metadata.Name, path.Base(chart.Repo)); !strings.HasPrefix(name, "-") { // which Helm would take for a flag
		folder := strings.TrimSuffix(c.Address.String()+"/"+path.Dir(chart.Repo), "/.")
		commands = append(commands, helm("Install from the Helm repository", ca, "install", release, name, "--repo", folder))
	}
	return append(commands, command("Check it with your own values", "atoll", "verify", c.Served.String()+"/"+chart.Repo, "--version", chart.Metadata.Version, "-f", "values.yaml"))
}

func (c Client) imageCommands(image *Image) (commands []Command) {
	name := c.Address.Host + "/" + image.Name
	if image.Tag != "" {
		commands = append(commands, command("Pull by tag", "docker", "pull", name+":"+image.Tag))
	}
	return append(commands, command("Pull by digest", "docker", "pull", name+"@"+image.Digest.String()))
}

// fileCommands names the download itself, since curl would keep the URL's escapes in it.
func (c Client) fileCommands(name naming.File, needsLogin bool) []Command {
	words := []string{"curl", "--fail", "--globoff", "--output", "./" + path.Base(name.Path())}
	if c.CA {
		words = append(words, "--cacert", CAFile)
	}
	if needsLogin {
		words = append(words, "--user", "NAME")
	}
	return []Command{command("Download", append(words, c.Address.String()+name.Served())...)}
}
