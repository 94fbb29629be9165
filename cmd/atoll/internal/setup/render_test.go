package setup

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/atoll/atoll/cmd/atoll/internal/certs"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSite(t *testing.T, addresses ...string) Site {
	return Site{
		Addresses: addresses, CA: string(must(certs.Own(t.TempDir(), nil)).CA()),
		Registries: []string{"docker.io"}, Charts: []Chart{{Name: "charts.test/web", Version: "1.10"}},
	}
}

func TestDescribeFindsRegistriesAndCharts(t *testing.T) {
	file := filepath.Join(t.TempDir(), "atoll.yaml")
	if err := os.WriteFile(file, []byte(`
addresses: ["https://atoll.corp"]
onDemand: [quay.io/team, "*.corp", atoll.corp]
upstreams: {charts.test: {}, "git.corp:8443": {}}
charts: [{repo: "https://charts.test", name: web}, {repo: "oci://ghcr.io/org", name: db}]
images: [nginx:1.27]
`), 0o644); err != nil {
		t.Fatal(err)
	}
	site := Describe(must(config.Load(file)), nil, Holdings{
		Charts:   []string{"charts.test/web", "mine/beta"},
		Images:   []string{"registry.k8s.io/pause", "mine/app", "no.port_99999/app"},
		Versions: map[string][]string{"charts.test/web": {"2.0.0-rc.1", "1.0.0"}, "mine/beta": {"0.1.0-b"}},
	})
	want := Site{
		Addresses: []string{"https://atoll.corp"}, Rewrite: config.StyleOCI,
		Registries: []string{"docker.io", "ghcr.io", "git.corp:8443", "quay.io", "registry.k8s.io"},
		Charts:     []Chart{{"charts.test/web", "1.0.0", false}, {"ghcr.io/org/db", "", true}, {"mine/beta", "0.1.0-b", false}},
		Downloads:  []string{},
	}
	if diff := cmp.Diff(want, site); diff != "" {
		t.Error(diff)
	}
}

func TestEachTargetTakesAnAddressThatItCanUse(t *testing.T) {
	both, local := newSite(t, "http://localhost:5001", "https://atoll:5000"), newSite(t, "http://localhost:5001")
	for _, target := range TargetsFor(both) {
		onThisMachine := slices.Contains([]string{"helm", "docker", "podman"}, target.Name)
		if got := must(Render(target.Name, both, Options{})); (got.Address == "http://localhost:5001") != onThisMachine || len(got.Warnings) > 0 {
			t.Errorf("%s takes %s, and warns %q", target.Name, got.Address, got.Warnings)
		}
		if got := must(Render(target.Name, local, Options{})).Warnings; (len(got) == 0) != onThisMachine {
			t.Errorf("%s on localhost warns %q", target.Name, got)
		}
		if got := must(Render(target.Name, both, Options{Address: "Atoll:5000/"})).Address; got != "https://atoll:5000" {
			t.Errorf("%s takes %s", target.Name, got)
		}
		if _, err := Render(target.Name, both, Options{Address: "http://atoll:5000"}); problem.KindOf(err) != problem.Misuse {
			t.Errorf("%s with an address that is not listed: %v", target.Name, err)
		}
	}
}

// The fields are those of each project's source. No test here runs these clients.
func TestTheFieldsFollowTheAddressAndTheConfig(t *testing.T) {
	type variant func(*Site)
	var (
		secure  variant = func(*Site) {}
		plain   variant = func(s *Site) { s.Addresses = []string{"http://atoll:5000"} }
		public  variant = func(s *Site) { s.CA = "" }
		offline variant = func(s *Site) { s.Offline = true }
		login   variant = func(s *Site) { s.Login = true }
		classic variant = func(s *Site) { plain(s); s.Rewrite = config.StyleClassic }
	)
	for _, c := range []struct {
		target     string
		variant    variant
		has, lacks string
	}{
		{"flux", secure, "spec: type: oci url: oci://atoll:5000/charts.test interval: 10m certSecretRef: name: atoll-ca", "insecure"},
		{"flux", secure, "kind: Secret metadata: name: atoll-ca namespace: flux-system stringData: ca.crt: | -----BEGIN", "secretRef"},
		{"flux", plain, "interval: 10m insecure: true", "Secret"},
		{"flux", public, "interval: 10m", "Secret"},
		{"flux", login, "secretRef: name: atoll-login", "password"},
		{"flux", classic, "spec: url: http://atoll:5000/charts.test", "insecure"},
		{"argocd", secure, `enableOCI: "true" insecureOCIForceHttp: "false" name: atoll-charts.test type: helm url: atoll:5000/charts.test`, "password"},
		{"argocd", plain, `repo-creds stringData: insecureOCIForceHttp: "true" type: oci url: oci://atoll:5000/`, "password"},
		{"argocd", login, "type: helm", "repo-creds"},
		{"argocd", plain, `insecureOCIForceHttp: "true"`, "ConfigMap"},
		{"argocd", classic, `enableOCI: "false" insecureOCIForceHttp: "false" name: atoll-charts.test type: helm url: http://atoll:5000/charts.test`, "password"},
		{"sveltos", secure, "registryCredentialsConfig: ca: name: atoll-ca namespace: projectsveltos", "plainHTTP"},
		{"sveltos", classic, `chartName: web repositoryURL: oci://atoll:5000/charts.test repositoryName: atoll-charts.test chartVersion: "1.10"`, "Secret"},
		{"sveltos", secure, "stopMatchingBehavior: LeavePolicies", "Withdraw"},
		{"sveltos", plain, "registryCredentialsConfig: plainHTTP: true", "Secret"},
		{"sveltos", public, "matchLabels: atoll-charts.test--web: install", "registryCredentialsConfig"},
		{"k3s", secure, "configs: atoll:5000: tls: ca_file: /etc/rancher/k3s/atoll-ca.crt", "disable-default"},
		{"k3d", plain, "mirrors: '*': endpoint: - http://atoll:5000", "configs"},
		{"rke2", offline, "/etc/rancher/rke2/atoll-ca.crt disable-default-registry-endpoint: true", "k3s"},
		{"kubespray", secure, `prefix: docker.io server: "" mirrors: - host: https://atoll:5000 capabilities: [pull, resolve] ca: [/etc/containerd/atoll-ca.crt]`, "skip_verify"},
		{"kubespray", offline, "prefix: _default server: https://atoll:5000", `""`},
		{"cri-o", offline, "prefix = 'docker.io' location = 'atoll:5000/docker.io'", "mirror"},
	} {
		site := newSite(t, "https://atoll:5000")
		c.variant(&site)
		var words []string
		for _, file := range must(Render(c.target, site, Options{})).Files {
			words = append(words, strings.Fields(file.Content)...)
		}
		if text := strings.Join(words, " "); !strings.Contains(text, c.has) || strings.Contains(text, c.lacks) {
			t.Errorf("%s should have %q and not %q:\n%s", c.target, c.has, c.lacks, text)
		}
	}
}

func TestResourceNamesAreValidAndNeverShared(t *testing.T) {
	random, owners := rand.New(rand.NewPCG(1, 2)), map[string]string{}
	for range 5000 {
		name := "a"
		for range random.IntN(4) {
			name += []string{"/", "-", "--", "---", ".", "_", "__"}[random.IntN(7)] + strings.Repeat("a", []int{1, 2, 40}[random.IntN(3)])
		}
		got := resourceName(name)
		if owner, taken := owners[got]; taken && owner != name || !naming.Valid(name) {
			t.Fatalf("%s and %s are both %s", owner, name, got)
		}
		owners[got] = name
		if problems := slices.Concat(validation.IsDNS1123Subdomain(got), validation.IsQualifiedName(got), validation.IsDNS1123Label(releaseName(Chart{Name: name}))); len(problems) > 0 {
			t.Fatalf("%s is %s: %q", name, got, problems)
		}
	}
}

func TestAShellReadsEveryWordAsItIs(t *testing.T) {
	words := []string{"", "it's", "a b", "$HOME", "`x`", "[::1]:5000", "~", "*", "a\nb", `\"`, "#", "plain/word"}
	got := must(exec.Command("sh", "-c", `printf '%s\0' `+shell(words...)).Output())
	if want := strings.Join(words, "\x00") + "\x00"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRootMakesNoDataFolderAmongAnotherUsersFiles(t *testing.T) {
	home := t.TempDir()
	_ = os.Chown(home, 1234, 1234) // if this is not root, it is another user's already
	data := filepath.Join(home, "work", "atoll-data")
	if checkDataOwner(data, 0) == nil || checkDataOwner(data, 1234) != nil {
		t.Errorf("root gets %v, and the user %v", checkDataOwner(data, 0), checkDataOwner(data, 1234))
	}
}

func TestNoCAIsMadeUpForABucket(t *testing.T) {
	cfg := &config.Config{Data: filepath.Join(t.TempDir(), "data")}
	cfg.Storage.S3.Bucket = "shared"
	if ca, err := localCA(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), "the bucket's CA") {
		t.Errorf("got %q, %v", ca, err)
	}
}
