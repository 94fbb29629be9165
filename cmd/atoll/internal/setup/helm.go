package setup

import (
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

// repoAddFunction is helm repo add, which replaces a repository only if this script added it.
// It knows those by a list of names and URLs beside Helm's config.
const repoAddFunction = `atoll_repo_add() (
  added="$(helm env HELM_CONFIG_HOME)/atoll-repositories"
  url=$(helm repo list 2>/dev/null | awk -v name="$1" '$1 == name { print $2 }')
  ours=false
  if grep -qsxF "$1 $url" "$added"; then ours=true; fi
  if helm repo add --force-update="$ours" "$@"; then
    mkdir -p "${added%/*}" && { grep -qsxF "$1 $2" "$added" || echo "$1 $2" >>"$added"; }
  elif [ -n "$url" ] && [ "$ours" = false ]; then
    echo "warning: your repository $1 is left as it is; to replace it, run helm repo remove $1, and this again" >&2
  else
    exit 1
  fi
)
`

func helm(p *plan) {
	const name = "atoll-helm.sh"
	var script []string
	var repoFlags, ociFlags, login string
	if p.transparent() {
		script = p.helmTransparent()
	}
	switch {
	case p.plainHTTP():
		ociFlags = " --plain-http"
	case p.needsCA():
		ca := `"$(helm env HELM_CONFIG_HOME)/atoll-ca-` + naming.HostSegment(p.at.Host) + `.crt"`
		repoFlags = " --ca-file " + ca
		ociFlags = " --ca-file " + ca
		script = append(script, `mkdir -p "$(helm env HELM_CONFIG_HOME)"`, writeCommand(p.site.CA, ca))
	}
	if p.site.Login {
		const flags = " --username " + usernameWord + " --password-stdin"
		login = "printf %s " + passwordWord + " | "
		repoFlags += flags
		script = append(script, login+shell("helm", "registry", "login", p.at.Host)+ociFlags+flags)
		p.noteLogin(". Export ATOLL_USERNAME and ATOLL_PASSWORD for the script.")
	}
	var functions string
	if !p.inRegistry() {
		functions = repoAddFunction
		for _, folder := range slices.Compact(append([]string{""}, p.site.folders()...)) {
			script = append(script, login+shell("atoll_repo_add", resourceName(folder), p.classicURL(folder))+repoFlags)
		}
	}
	if len(script) > 0 {
		p.mainFile(name, functions+strings.Join(script, " &&\n")+"\n")
		p.note("Pipe this to sh, or run the script once it is written:", shell("sh", p.path(name)))
	}
	if !p.oci() {
		p.warn("with rewrite: classic, helm dependency build fails for a chart with a lock until its dependencies' repositories are added; " +
			"this adds those that Atoll has charts of now, so run it again after a sync, or set rewrite: oci")
	}

	example := "PATH/CHART"
	if i := slices.IndexFunc(p.site.Charts, func(c Chart) bool { return c.Version != "" }); i >= 0 {
		example = p.site.Charts[i].Name
	}
	p.note("An oci:// URL needs no repository. Give helm dependency build the same flags:", shell("helm", "pull", p.ociURL(example))+ociFlags)
}
