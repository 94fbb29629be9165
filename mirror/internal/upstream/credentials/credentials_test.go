package credentials_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/upstream/credentials"
)

var reader = credentials.Reader{Timeout: time.Minute}

// home returns an empty folder that holds all the user's logins and helpers.
func home(t *testing.T) string {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("DOCKER_CONFIG", dir)
	t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(dir, "helm.json"))
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return dir
}

func write(t *testing.T, dir, name, content string) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAConfiguredPasswordIsReadWithoutItsWrapping(t *testing.T) {
	dir := home(t)
	t.Setenv("PASSWORD", "p w\n")
	for name, c := range map[string]config.Credentials{
		"password":     {Password: config.Secret{Value: "p w"}},
		"passwordEnv":  {Password: config.Secret{Env: "PASSWORD"}},
		"passwordFile": {Password: config.Secret{File: write(t, dir, "utf8", "\ufeff p w\r\n")}},
		"UTF-16":       {Password: config.Secret{File: write(t, dir, "utf16", "\xff\xfep\x00 \x00w\x00\r\x00\n\x00")}},
		"exec":         {Exec: []string{"sh", "-c", "echo 'p w'; echo warning >&2"}},
	} {
		c.Username = "u"
		if got, err := reader.Configured(t.Context(), c, []string{"up.test"}); err != nil || got != (credentials.Login{Username: "u", Password: "p w"}) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAFailingSourceNamesItsKeyAndNoSecret(t *testing.T) {
	dir := home(t)
	t.Setenv("EMPTY", "")
	for want, c := range map[string]config.Credentials{
		"EMPTY is empty or not set; set it":          {Password: config.Secret{Env: "EMPTY"}},
		"missing does not exist; create it":          {Password: config.Secret{File: filepath.Join(dir, "missing")}},
		"is empty; put the secret in it":             {Password: config.Secret{File: write(t, dir, "empty", "\n")}},
		"sh ended with exit status 1; run the exec":  {Exec: []string{"sh", "-xc", "echo s3cret; exit 1"}},
		"true printed nothing":                       {Exec: []string{"true", "s3cret"}},
		"yes printed more than the limit of 64 KiB":  {Exec: []string{"yes", "s3cret"}},
		`holds no login; run "docker login up.test"`: {Docker: true},
	} {
		_, err := reader.Configured(t.Context(), c, []string{"up.test"})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestStoredLoginsAreFoundAsDockerFindsThem(t *testing.T) {
	dir := home(t)
	write(t, dir, "docker-credential-echo", `#!/bin/sh
[ "$1" = get ] && printf '{"Username":"helper","Secret":"%s"}' "$(cat)"`)
	write(t, dir, "docker-credential-acr", `#!/bin/sh
echo '{"Username":"<token>","Secret":"refresh"}'`)
	write(t, dir, "docker-credential-none", "#!/bin/sh\necho credentials not found in native keychain; exit 1")
	up := credentials.Login{Username: "u", Password: "p"}
	for name, tt := range map[string]struct {
		host, file string
		want       credentials.Login
	}{
		"by host":             {"up.test", `{"auths":{"up.test":{"auth":"dTpw"},"other.test":{"auth":"!"}}}`, up},
		"by URL":              {"up.test", `{"auths":{"https://UP.test:443/v2/":{"auth":"dTpw"}}}`, up},
		"another port":        {"up.test", `{"auths":{"up.test:5000":{"auth":"dTpw"}}}`, credentials.Login{}},
		"Docker Hub":          {"docker.io", `{"auths":{"https://index.docker.io/v1/access-token":{},"https://index.docker.io/v1/":{"auth":"dTpw"}}}`, up},
		"Docker Hub, as Helm": {"docker.io", `{"auths":{"registry-1.docker.io":{"auth":"dTpw"}}}`, up},
		"a registry token":    {"up.test", `{"auths":{"up.test":{"registrytoken":"t"}}}`, credentials.Login{RegistryToken: "t"}},
		"credsStore":          {"docker.io", `{"credsStore":"echo"}`, credentials.Login{Username: "helper", Password: "https://index.docker.io/v1/"}},
		"credHelpers":         {"up.test", `{"credsStore":"echo","credHelpers":{"up.test":"acr"}}`, credentials.Login{Username: "<token>", IdentityToken: "refresh"}},
		"a helper with none":  {"up.test", `{"credsStore":"none"}`, credentials.Login{}},
		"an empty file":       {"up.test", "", credentials.Login{}},
	} {
		write(t, dir, "config.json", tt.file)
		if got, err := reader.Stored(t.Context(), []string{tt.host}, credentials.Login{}); err != nil || got != tt.want {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, tt.want)
		}
	}
}
