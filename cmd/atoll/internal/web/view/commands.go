package view

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
)

// CAFile is what commands call the file of /ca.crt.
const CAFile = "atoll-ca.crt"

// A command takes a login from the same variables as the scripts of atoll setup do. Where one is not set, the shell says so.
const (
	usernameWord = `"${ATOLL_USERNAME:?}"`
	passwordWord = `"${ATOLL_PASSWORD:?}"`
)

// maxReleaseName is Helm's limit.
const maxReleaseName = 53

// Command is a line for a POSIX shell. It works in any folder, but for needing [CAFile] there.
type Command struct {
	Title string `json:"title"`
	Line  string `json:"line"`
}

// TakesLogin reports whether the line needs the variables of a login.
func (c Command) TakesLogin() bool { return strings.Contains(c.Line, passwordWord) }

func shell(words ...string) string { return shellescape.QuoteCommand(words) }

func withPasswordOnStdin(line string) string {
	return "printf %s " + passwordWord + " | " + line + " --username " + usernameWord + " --password-stdin"
}

// Atoll returns an atoll command for the daemon's own machine.
func (c Client) Atoll(args ...string) string {
	line := "atoll " + shell(args...)
	switch {
	case c.restricted: // to whom the status would not tell these paths either
		return line
	case c.cfg.File == "": // the default data folder is under the working one
		return shell("cd", filepath.Dir(c.cfg.Data)) + " && " + line
	default:
		return line + " " + shell("--config", c.cfg.File)
	}
}

func (c Client) caFlags(flag string) string {
	if !c.CA {
		return ""
	}
	return " " + flag + " " + CAFile
}

var notInRelease = regexp.MustCompile(`[^a-z0-9]+`)

// releaseName returns one that Helm takes. A repository's name has no capitals.
func releaseName(repo string) string {
	name := notInRelease.ReplaceAllString(path.Base(repo), "-")
	return strings.TrimRight(name[:min(len(name), maxReleaseName)], "-")
}

func (c Client) chartCommands(chart *store.Chart, needsLogin bool) []Command {
	action := "Install"
	start := shell("helm", "install", releaseName(chart.Repo))
	if chart.Metadata.Type == "library" { // which Helm refuses to install
		action = "Pull"
		start = "helm pull"
	}
	flags := " " + shell("--version", chart.Metadata.Version) + c.caFlags("--ca-file")
	if needsLogin {
		flags += " --username " + usernameWord + " --password " + passwordWord
	}
	fromRegistry := start + " " + shell("oci://"+c.Address.Host+"/"+chart.Repo) + flags
	if c.Address.Scheme == "http" {
		fromRegistry += " --plain-http"
	}
	commands := []Command{{action + " from the registry", fromRegistry}}
	if chart.Record.VendoredFallback() {
		return commands // no index lists it
	}
	if name := naming.Listed(chart.Metadata.Name, path.Base(chart.Repo)); !strings.HasPrefix(name, "-") { // which Helm would take for a flag
		folder := strings.TrimSuffix(c.Address.String()+"/"+path.Dir(chart.Repo), "/.")
		commands = append(commands, Command{action + " from the Helm repository", start + " " + shell(name, "--repo", folder) + flags})
	}
	if !c.restricted {
		verify := c.Atoll("verify", c.Served.String()+"/"+chart.Repo, "--version", chart.Metadata.Version)
		commands = append(commands, Command{"Check it on Atoll's machine; add -f FILE for your own values", verify})
	}
	return commands
}

func (c Client) imageCommands(image *Image, needsLogin bool) (commands []Command) {
	var login string
	if needsLogin {
		login = withPasswordOnStdin(shell("docker", "login", c.Address.Host)) + " && "
	}
	name := c.Address.Host + "/" + image.Name
	if image.Tag != "" {
		commands = append(commands, Command{"Pull by tag", login + shell("docker", "pull", name+":"+image.Tag)})
	}
	return append(commands, Command{"Pull by digest", login + shell("docker", "pull", name+"@"+image.Digest.String())})
}

// fileCommands names the download itself, since curl would keep the URL's escapes in it.
func (c Client) fileCommands(name naming.File, needsLogin bool) []Command {
	line := shell("curl", "--fail", "--globoff", "--output", "./"+path.Base(name.Path())) + c.caFlags("--cacert")
	if needsLogin {
		line += " --user " + usernameWord + ":" + passwordWord
	}
	return []Command{{"Download", line + " " + shell(c.Address.String()+name.Served())}}
}

// setupCommand names Atoll by URL, and so needs no config and works on any machine. address may be "".
func (c Client) setupCommand(target, address string, needsLogin bool) Command {
	line := shell("atoll", "setup", target, c.Address.String()) + c.caFlags("--ca-file")
	if address != "" {
		line += " " + shell("--address", address)
	}
	if needsLogin {
		line = withPasswordOnStdin(line)
	}
	return Command{"The same from the command line", line}
}
