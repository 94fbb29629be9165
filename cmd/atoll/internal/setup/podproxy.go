package setup

import (
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config"
)

// The Secret with the proxy's login, which the user makes, and the variable that a container gets it in.
const (
	proxyLoginResource = "atoll-proxy-login"
	proxyLoginKey      = "login"
	proxyLoginVariable = "ATOLL_PROXY_LOGIN"
)

// proxyChange returns a Deployment's patch that leads a container through the proxy, and the one that undoes it.
func (p *plan) proxyChange(name, noProxy string) (change, undo patchBody) {
	var env []envVar
	proxy := p.proxyURL()
	if p.site.Login {
		// Kubernetes expands only the variables that stand before.
		env = append(env, envVar{Name: proxyLoginVariable, ValueFrom: &envSource{secretKey{Name: proxyLoginResource, Key: proxyLoginKey}}})
		proxy = strings.Replace(proxy, "://", "://$("+proxyLoginVariable+")@", 1)
	}
	env = append(env,
		envVar{Name: "HTTPS_PROXY", Value: proxy},
		envVar{Name: "HTTP_PROXY", Value: proxy},
		envVar{Name: "NO_PROXY", Value: noProxy},
	)

	removed := []envVar{{Name: proxyLoginVariable, Directive: "delete"}}
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"} {
		removed = append(removed, envVar{Name: name, Directive: "delete"})
	}
	return envPatch(name, env), envPatch(name, removed)
}

// noProxyOfPatch returns the user's hosts in a patch of the folder. If a later run dropped
// the Git server, the tool could not even pull the commit that puts that right.
func (p *plan) noProxyOfPatch(name string) []string {
	var patch struct{ Spec deploymentSpec }
	text, err := config.ReadText(filepath.Join(p.Dir, name+patchExtension))
	if err != nil || yaml.Unmarshal(text, &patch) != nil {
		return nil // [Result.Write] tells of the first, and keeps a copy in the second case
	}
	var hosts []string
	for _, c := range patch.Spec.Template.Spec.Containers {
		i := slices.IndexFunc(c.Env, func(variable envVar) bool { return variable.Name == "NO_PROXY" })
		if i >= 0 {
			hosts = append(hosts, strings.Split(c.Env[i].Value, ",")...)
		}
	}
	return p.usersNoProxy(hosts)
}

// warnOfGit is for a tool that fetches Git too.
func (p *plan) warnOfGit(tool string) {
	if p.viaProxy() && len(p.opts.NoProxy) == 0 {
		p.warn("%s would ask Atoll for Git over HTTP and HTTPS too, and be refused; name each such server, and each registry of your own, with --no-proxy", tool)
	}
}

func envPatch(name string, env []envVar) patchBody {
	var spec deploymentSpec
	spec.Template.Spec.Containers = []container{{Name: name, Env: env}}
	return patchBody{Spec: spec}
}

// escapedLogin prints the login for a URL. Every byte of it is escaped, but for the colon after the user's name.
const escapedLogin = `printf %s:%s ` + usernameWord + " " + passwordWord + ` | od -An -v -tx1 | tr -d ' \n' | sed 's/../%&/g; s/%3a/:/'`

// proxyLoginCommand returns a command that makes the Secret for [plan.proxyChange].
func (p *plan) proxyLoginCommand() string {
	// An unset variable ends only the subshell that it is in, so the command looks first.
	return ": " + usernameWord + " " + passwordWord + " && " + escapedLogin + " | tr -d '\\n' | " +
		p.kubectl("create", "secret", "generic", proxyLoginResource, "--from-file="+proxyLoginKey+"=/dev/stdin")
}
