package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// setupResult is what atoll setup --json prints.
type setupResult struct {
	Address  string
	Files    []struct{ Path, Content string }
	Patches  []struct{ Path, Content string }
	Notes    []struct{ Text, Code string }
	Warnings []string
	Changes  []struct{ Path, Action, Backup string }
}

// shellWith returns a shell in the home of helm, where that and atoll go by their usual names.
func shellWith(t *testing.T, helm *Client) *Client {
	t.Helper()
	sh, bin := NewClient(t, "sh"), t.TempDir()
	for name, program := range map[string]string{"helm": helm.Command(t.Context()).Path, "atoll": Program(t, "atoll")} {
		if err := os.Symlink(program, filepath.Join(bin, name)); err != nil {
			t.Fatal(err)
		}
	}
	sh.Dir, sh.Env = helm.Dir, []string{"PATH=" + bin + ":" + os.Getenv("PATH")}
	return sh
}

func TestHelmWorksAfterTheCommandsThatSetupPrints(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	config := fmt.Sprintf("upstreams: {charts.test: {url: %q}}\ncharts: [{repo: 'https://charts.test/stable', name: web}]", up.URL())
	open, closed := New(t, config).Synced(), New(t, config).WriteUsers("dev").Synced()
	closed.Reload(config, `addresses: ["https://$HOST"]`, "auth: {htpasswd: users, anonymous: none}")

	EachHelm(t, func(t *testing.T, helm *Client) {
		sh := shellWith(t, helm)
		sh.Env = append(sh.Env, "ATOLL_USERNAME=dev", "ATOLL_PASSWORD="+Password("dev"))
		for _, a := range []*Atoll{open, closed} {
			printed := a.Run("setup", "helm")
			Lacks(t, printed, Password("dev"))
			sh.Run("-c", `printf %s "$1" | sh`, "sh", printed)
			Contains(t, helm.Run("show", "chart", "atoll-charts.test--stable/web"), "version: 1.0.0")

			_, pull, _ := strings.Cut(printed, "#   helm pull")
			sh.Run("-c", "helm pull"+pull+"rm web-1.0.0.tgz")
		}
	})
}

func TestHelmsScriptLeavesTheUsersRepositoryOfTheSameName(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	a := New(t, "charts: [{repo: 'https://charts.test/stable', name: web}]", fmt.Sprintf("upstreams: {charts.test: {url: %q}}", up.URL())).Synced()
	helm := NewClient(t, "helm4")
	helm.Run("repo", "add", "atoll", up.URL()+"/stable")

	shellWith(t, helm).Exit(0, []string{"-c", a.Run("setup", "helm")}, "your repository atoll is left as it is")
	Contains(t, helm.Run("repo", "list"), up.URL()+"/stable", a.Host+"/charts.test/stable")
}

func TestWhatSetupPrintsIsOneValidFile(t *testing.T) {
	t.Parallel()
	a := New(t, `addresses: ["https://atoll.test:5000"]`, "defaultUpstream: docker.io", "offline: true",
		"charts: [{repo: 'https://charts.test', name: web}]")
	for _, c := range []struct {
		target string
		parse  func([]byte, any) error
		key    string
		stderr string
	}{
		{"docker", json.Unmarshal, "registry-mirrors", "systemctl reload docker"},
		{"containerd", toml.Unmarshal, "host", "atoll.test:5000/hosts.toml"},
		{"podman", toml.Unmarshal, "registry", "certs.d/atoll.test:5000/atoll-ca.crt"},
		{"k3s", yaml.Unmarshal, "mirrors", "disable-default-registry-endpoint: true"},
		{"kubespray", yaml.Unmarshal, "containerd_registries_mirrors", "atoll-ca.crt"},
		{"argocd --sidecar a --sidecar b", yaml.Unmarshal, "stringData", "The container a needs this patch"},
	} {
		result := a.Exit(0, Args("setup "+c.target))
		var file map[string]any
		err := c.parse([]byte(result.Stdout), &file)
		if err != nil || file[c.key] == nil {
			t.Errorf("%s prints no file with %s (%v):\n%s", c.target, c.key, err, result.Stdout)
		}
		Lacks(t, result.Stdout, "BEGIN CERTIFICATE")
		Contains(t, result.Stderr, "BEGIN CERTIFICATE", c.stderr)
	}
}

func TestTheConnectPageShowsPatchesApartFromResources(t *testing.T) {
	t.Parallel()
	a := New(t, `addresses: ["https://atoll.test:5000"]`, "offline: true", "charts: [{repo: 'https://charts.test', name: web}]").Start()
	Contains(t, a.Get("/ui/connect?target=argocd"), "patch configmap/argocd-tls-certs-cm", "Undo it")
	result := Decode[setupResult](t, a.Get("/api/v1/setup/argocd"))
	Lacks(t, fmt.Sprint(result.Files), "argocd-tls-certs-cm")
	Contains(t, fmt.Sprint(result.Patches), "atoll-argocd-tls-certs.patch", "BEGIN CERTIFICATE")
}

func TestSetupWorksBeforeTheFirstStartWhileRunningAndByURL(t *testing.T) {
	t.Parallel()
	a := New(t, `addresses: ["http://$HOST", "https://atoll.test:5000"]`, "images: [git.corp:8443/app:1]", "offline: true")
	a.Run("setup", "helm")
	if _, err := os.Stat(a.Data()); err == nil {
		t.Error("a data folder was made for an address that needs no CA")
	}
	a.Exit(0, Args("setup containerd --dir certs.d"), "created", "git.corp:8443/hosts.toml",
		`[plugins."io.containerd.grpc.v1.cri".registry]`, `[plugins."io.containerd.cri.v1.images".registry]`, "config_path = '"+filepath.Join(a.Dir, "certs.d")+"'")
	if a.Start().Get("/ca.crt") != string(a.Read("certs.d/atoll-ca.crt")) {
		t.Error("the daemon has another CA than the one that setup wrote")
	}
	a.Exit(0, Args("setup containerd --dir certs.d"), "Nothing to change")

	elsewhere, dir := NewClient(t, "atoll"), filepath.Join(a.Dir, "certs.d")
	fingerprint := fingerprintOf(t, a.Get("/ca.crt"))
	for _, url := range []string{"http://" + a.Host, "https://" + a.Host} {
		elsewhere.Exit(0, []string{"setup", "containerd", url, "--dir", dir}, "Nothing to change", fingerprint)
		Lacks(t, elsewhere.Exit(0, []string{"setup", "flux", url, "--ca-file", a.CAFile()}, "BEGIN CERTIFICATE").Stderr, "fingerprint")
	}

	a.Reload(`addresses: ["http://$HOST"]`)
	result := Decode[setupResult](t, a.Run(Args("setup containerd --dir certs.d --json")...))
	Contains(t, fmt.Sprint(result.Changes), "atoll.test:5000/hosts.toml removed", "atoll-ca.crt removed", "docker.io/hosts.toml updated")
	Contains(t, fmt.Sprint(result.Warnings), "127.0.0.1 does not lead to Atoll")
	Lacks(t, string(a.Read("certs.d/docker.io/hosts.toml")), "atoll.test", "server")
}

func TestSetupLogsInOnlyWhereThatIsSafe(t *testing.T) {
	t.Parallel()
	a := New(t, `addresses: ["https://$HOST"]`, "auth: {htpasswd: users, anonymous: none}").WriteUsers("dev").Start()
	sh := shellWith(t, NewClient(t, "helm4"))
	login := func(password, flags string) []string {
		return []string{"-c", `printf '%s\r\n' "$1" | atoll setup k3s https://` + a.Host + " -u dev --password-stdin " + flags, "sh", password}
	}
	a.Exit(1, Args("setup k3s https://"+a.Host), "needs a login; pass --username and --password-stdin")
	sh.Exit(1, login(Password("dev"), ""), "the password was not sent", "--ca-file")
	sh.Exit(1, login("wrong", "--ca-file "+a.CAFile()), `does not accept the login of "dev"`)
	result := sh.Exit(0, login(Password("dev"), "--ca-file "+a.CAFile()), "ca_file", "Atoll needs a login")
	Lacks(t, result.Output(), Password("dev"))
}

func TestSetupRefusesWrongUsage(t *testing.T) {
	t.Parallel()
	a := New(t)
	for args, want := range map[string]string{
		"setup":                                   "setup needs one of kind, helm,",
		"setup contianerd":                        `there is no target "contianerd"`,
		"setup helm --address other:1":            "pick one of http://" + a.Host,
		"setup helm https://me:secret@host":       "with no login or path",
		"setup helm --username me":                "need the URL",
		"setup flux --namespace Bad":              "not a name that Kubernetes allows",
		"setup argocd --sidecar a --sidecar ../b": "not a name that Kubernetes allows",
		"setup docker --dir=":                     "--dir is empty",
	} {
		Lacks(t, a.Exit(2, Args(args), want).Output(), "secret")
	}
	a.Start()
	a.Exit(2, Args("setup helm --ca-file atoll.yaml "+a.URL("")), "the file is not PEM")
}

// fingerprintOf returns a certificate's fingerprint as openssl prints it.
func fingerprintOf(t *testing.T, certificate string) string {
	t.Helper()
	block, _ := pem.Decode([]byte(certificate))
	var pairs []string
	for _, b := range sha256.Sum256(block.Bytes) {
		pairs = append(pairs, fmt.Sprintf("%02X", b))
	}
	return strings.Join(pairs, ":")
}
