package e2e

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestFilesSavedOnWindowsCarryAChartOverAnAirGap(t *testing.T) {
	t.Parallel()
	for name, encode := range map[string]func([]byte) ([]byte, error){
		"Notepad":    unicode.UTF8BOM.NewEncoder().Bytes,
		"PowerShell": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			save := func(a *Atoll, file string, text []byte, err error) {
				t.Helper()
				if err == nil {
					text, err = encode([]byte(strings.ReplaceAll(string(text), "\n", "\r\n")))
				}
				if err != nil {
					t.Fatal(err)
				}
				a.Write(file, text)
			}
			resave := func(a *Atoll, files ...string) {
				t.Helper()
				for _, file := range files {
					save(a, file, a.Read(file), nil)
				}
			}

			up := upstream.StartMutualTLS(t)
			up.RequireBasic("robot", "pä ss")
			up.Push("app", "prod", upstream.Image{Seed: "app"}.Build())
			up.Push("listed", "1", upstream.Image{Seed: "listed"}.Build())
			for _, version := range []string{"1.1.0", "1.10.0"} {
				up.AddChart("stable", upstream.Chart{Name: "web", Version: version, Files: map[string]string{
					"templates/pod.yaml": "{apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: 'corp.example/app:{{ .Values.tag }}'}]}}",
				}}.Archive())
			}
			near := New(t, fmt.Sprintf(`
charts: [{repo: "HTTPS://Corp.Example/stable/index.yaml", name: web, versions: 1.10, values: prod.yaml}]
images: [{list: images.list}]
upstreams:
  corp.example: {url: %q, caFile: ca.pem, certFile: client.pem, keyFile: client.key, credentials: {username: robot, passwordFile: password}}`, up.URL()))
			certFile, keyFile := up.ClientCertFiles()
			for file, source := range map[string]string{"ca.pem": up.CAFile(), "client.pem": certFile, "client.key": keyFile} {
				text, err := os.ReadFile(source)
				save(near, file, text, err)
			}
			for file, text := range map[string]string{"prod.yaml": "tag: prod\n", "images.list": "corp.example/listed:1\n", "password": "pä ss\n"} {
				save(near, file, []byte(text), nil)
			}
			far := New(t, "offline: true", "trustedKeys: [export.pub]", "auth: {htpasswd: users, anonymous: none}").WriteUsers("jörg")
			public, private, _ := ed25519.GenerateKey(nil)
			der, err := x509.MarshalPKCS8PrivateKey(private)
			save(near, "export.key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err)
			der, err = x509.MarshalPKIXPublicKey(public)
			save(far, "export.pub", pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}), err)
			resave(near, "atoll.yaml")
			resave(far, "atoll.yaml", "users")

			near.Run("lock", "-o", "atoll.lock")
			resave(near, "atoll.lock")
			near.Run("sync", "--lock", "atoll.lock")
			Contains(t, near.Run("images", "web", "-f", "prod.yaml"), "corp.example/app:prod")
			far.Run("inventory", "-o", "held.txt")
			save(near, "held.txt", far.Read("held.txt"), nil)
			near.Run("export", far.Dir+"/bundle.tar", "--for", "held.txt", "--sign", "export.key")
			far.Run("import", "bundle.tar")

			far.Start()
			for _, path := range []string{"/corp.example/stable/web-1.10.0.tgz", "/v2/corp.example/app/manifests/prod", "/v2/corp.example/listed/manifests/1"} {
				far.Expect(http.StatusOK, path, Basic("jörg"))
			}
			far.Expect(http.StatusNotFound, "/corp.example/stable/web-1.1.0.tgz", Basic("jörg"))
		})
	}
}

func TestAMisnamedConfigIsNotTakenForNone(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"atoll.yml", "atoll.yaml.txt"} {
		atoll := NewClient(t, "atoll")
		atoll.Write(name, []byte("offline: true\n"))
		atoll.Exit(2, Args("sync"), name+": Atoll reads atoll.yaml; rename the file")
	}
}
