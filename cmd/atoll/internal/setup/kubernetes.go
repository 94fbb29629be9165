package setup

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
)

const manifestPrefix = "atoll-"

// The resources that the others refer to. The user makes those with a login.
const (
	caResource            = "atoll-ca"
	loginResource         = "atoll-login"
	registryLoginResource = "atoll-registry-login"
)

// resource is a Kubernetes object, as far as any target fills it in.
type resource struct {
	APIVersion string            `yaml:"apiVersion"`
	Kind       string            `yaml:"kind"`
	Metadata   metadata          `yaml:"metadata"`
	StringData map[string]string `yaml:"stringData,omitempty"`
	Spec       any               `yaml:"spec,omitempty"`
}

type metadata struct {
	Name        string            `yaml:"name"`
	Namespace   string            `yaml:"namespace,omitempty"`
	Labels      map[string]string `yaml:"labels,omitempty"`
	Annotations map[string]string `yaml:"annotations,omitempty"`
}

type reference struct {
	Name      string `yaml:"name"`
	Namespace string `yaml:"namespace,omitempty"`
}

func (p *plan) resource(apiVersion, kind, name string) resource {
	return resource{APIVersion: apiVersion, Kind: kind, Metadata: metadata{Name: name, Namespace: p.opts.Namespace}}
}

func (p *plan) caSecret() resource {
	secret := p.resource("v1", "Secret", caResource)
	secret.StringData = map[string]string{"ca.crt": p.site.CA}
	return secret
}

func (p *plan) manifestName() string { return manifestPrefix + p.name() + ".yaml" }

// manifest adds a file of resources, with the command that applies it. Whoever applies a
// resource may come to delete it, so each must be wholly Atoll's. For another's, see [Patch].
func (p *plan) manifest(resources []any, flags ...string) {
	name := p.manifestName()
	if len(p.site.Charts) == 0 {
		p.warn("Atoll has no charts yet; list some under charts, or push one, and run this again")
	}
	if len(resources) > 0 {
		p.mainFile(name, p.yaml(resources...))
		p.note("Commit the file, pipe this to kubectl, or apply it once it is written:", p.applyCommand(flags...))
	}
}

func (p *plan) applyCommand(flags ...string) string {
	return shell(slices.Concat([]string{"kubectl", "apply"}, flags, []string{"-f", p.path(p.manifestName())})...)
}

// kubectl returns a command that works in the target's namespace.
func (p *plan) kubectl(words ...string) string {
	return shell(append([]string{"kubectl", "--namespace", p.opts.Namespace}, words...)...)
}

// createLogin returns a command that makes a Secret with the login and these fields.
func (p *plan) createLogin(name string, fields map[string]string) string {
	words := []string{"create", "secret", "generic", name}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		words = append(words, "--from-literal="+key+"="+fields[key])
	}
	return p.kubectl(words...) + " --from-literal=username=" + usernameWord + " --from-literal=password=" + passwordWord
}

// createRegistryLogin returns a command that makes a Secret with the login in the form of Docker's config.
func (p *plan) createRegistryLogin(name string) string {
	return p.kubectl("create", "secret", "docker-registry", name, "--docker-server="+p.at.Host) +
		" --docker-username=" + usernameWord + " --docker-password=" + passwordWord
}

// applySecret turns a command that makes a Secret into one that also changes it, and keeps its other keys.
// An apply on the client's side would copy the password into an annotation.
func (p *plan) applySecret(create string) string {
	return create + " --dry-run=client --output yaml | " +
		p.kubectl("apply", "--server-side", "--force-conflicts", "--field-manager", loginResource, "-f", "-")
}

// oci reports whether charts are to be named as their rewritten dependencies are, so
// that one entry for a repository serves both.
func (p *plan) oci() bool { return p.site.Rewrite != config.StyleClassic }

func (p *plan) classicURL(folder string) string {
	return p.at.Scheme + "://" + path.Join(p.at.Host, folder)
}

func (p *plan) ociURL(folder string) string { return "oci://" + p.location(folder) }

// resourceName spells a name at Atoll as one that Kubernetes allows for an object and as
// a label's value. No two share one, so a name never comes to mean another repository.
func resourceName(name string) string {
	const limit = 63
	if name == "" {
		return "atoll"
	}
	spelled := "atoll-" + strings.ReplaceAll(name, "/", "--")
	if len(spelled) <= limit && !strings.Contains(name, "--") && !strings.Contains(name, "_") {
		return spelled
	}
	suffix := fmt.Sprintf("---%.6x", sha256.Sum256([]byte(name)))
	spelled = strings.ReplaceAll(spelled, "_", "-")
	return strings.TrimRight(spelled[:min(len(spelled), limit-len(suffix))], ".-") + suffix
}
