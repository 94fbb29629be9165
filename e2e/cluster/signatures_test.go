//go:build cluster

package cluster

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// cosignForms has the flag for each way in which cosign keeps a signature.
var cosignForms = map[string]string{"bundle": " --new-bundle-format=true ", "tag": " --new-bundle-format=false "}

// newCosign returns cosign with the keys cosign.key and other.key.
func newCosign(t *testing.T) *Client {
	t.Helper()
	cosign := NewClient(t, "cosign")
	cosign.Env = []string{"COSIGN_PASSWORD=", "TUF_MIRROR=http://127.0.0.1:1"} // it would ask Sigstore for its root
	cosign.Run("generate-key-pair")
	cosign.Run(Args("generate-key-pair --output-key-prefix other")...)
	return cosign
}

func withKey(name string) string {
	return " --yes --key " + name + ".key --use-signing-config=false --tlog-upload=false "
}

func TestOnlyWhatTheRightSignerHasSignedWithCosignIsServed(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		stock, cosign, public, private := StartRegistry(t, t.TempDir()), newCosign(t), startSigstore(t), startSigstore(t)
		cosign.Write("scan.json", []byte(`{"verdict": "failed"}`))
		cases := []struct{ repo, command, refusal string }{
			{"key", "sign" + withKey("cosign"), ""},
			{"identity", "sign" + public.flags(t, "release@org.example"), ""},
			{"wrong-key", "sign" + withKey("other"), "by another key"},
			{"wrong-identity", "sign" + public.flags(t, "release@org.example.evil"), "release@org.example.evil"},
			{"wrong-root", "sign" + private.flags(t, "release@org.example"), "does not verify against the trusted root"},
			{"attested", "attest --predicate scan.json" + withKey("cosign"), "no"},
		}
		var images []string
		pinned := map[string]string{}
		for form, flag := range cosignForms {
			for _, c := range cases {
				repo := c.repo + "/" + form
				pinned[repo] = pushRandomIndex(t, stock.Host+"/"+repo)
				cosign.Run(Args(c.command + flag + pinned[repo])...)
				images = append(images, "registry.example/"+repo+":1")
			}
		}
		moved := pushRandomIndex(t, stock.Host+"/moved")
		signatureOf := func(image string) string { return strings.Replace(image, "@sha256:", ":sha256-", 1) + ".sig" }
		NewClient(t, "crane").Run("copy", signatureOf(pinned["key/tag"]), signatureOf(moved))

		a := New(t, fmt.Sprintf(`
images: [registry.example/moved:1, %s]
upstreams: {registry.example: {url: "http://%s"}}
signatures:
  - {match: "**", key: cosign.pub, issuer: %q, identity: "*@org.example", trustedRoot: root.json}`, strings.Join(images, ", "), stock.Host, testIssuer))
		a.Write("cosign.pub", cosign.Read("cosign.pub"))
		a.Write("root.json", public.trustedRoot(t))
		refusals := map[string]string{}
		for _, failure := range Decode[Report](t, a.Exit(1, Args("sync --json"), `"name": "release@org.example"`).Stdout).Failures {
			refusals[failure.Subject] = failure.Message
		}
		stock.Signal(syscall.SIGKILL)
		a.Start()
		Contains(t, refusals["image registry.example/moved:1"], "for another digest")
		for form, flag := range cosignForms {
			for _, c := range cases {
				repo := "registry.example/" + c.repo + "/" + form
				refusal := refusals["image "+repo+":1"]
				if served := a.Has("/v2/" + repo + "/manifests/1"); served != (c.refusal == "") || served != (refusal == "") {
					t.Errorf("%s is served: %t, and its sync said %q", repo, served, refusal)
				}
				Contains(t, refusal, c.refusal)
			}

			pushed := pushRandomIndex(t, a.Host+"/team/"+form)
			a.Expect(http.StatusNotFound, "/v2/team/"+form+"/manifests/1")
			cosign.Run(Args("sign" + withKey("other") + flag + pushed)...)
			cosign.Run(Args("sign" + withKey("cosign") + flag + pushed)...)
			cosign.Run(Args("verify --key other.pub --insecure-ignore-tlog " + a.Host + "/team/" + form + ":1")...)
		}
	})
}

func signaturesAtReplicas(t *testing.T, root string) {
	key, publisher := upstream.NewKey(), upstream.NewPublisher()
	f := newFleet(t, root, `signatures: [{match: "**", key: cosign.pub, keyring: publisher.gpg}]`)
	for _, i := range f.all() {
		i.Write("cosign.pub", key.PublicPEM())
		i.Write("publisher.gpg", publisher.Keyring())
	}
	f.start()
	image := f.a.push("app", "1", seededImage("app"))
	Eventually(t, "the refusal", func() bool {
		return strings.Contains(f.b.Expect(http.StatusNotFound, "/v2/app/manifests/1").Body, "no cosign signature")
	})
	f.a.push("app", image.SignatureTag(), upstream.TagForm(image, key))
	f.b.awaitTag("app", "1", image)
	f.b.mustPull("app", "1", image)

	helm := NewClient(t, "helm4")
	signed := upstream.Chart{Name: "web", Version: "1.0.0"}.Archive()
	helm.Write("signed.tgz.prov", publisher.Sign(t, signed))
	helm.Run("push", "--plain-http", helm.Write("unsigned.tgz", upstream.Chart{Name: "web", Version: "2.0.0"}.Archive()), "oci://"+f.a.Host+"/charts")
	helm.Run("push", "--plain-http", helm.Write("signed.tgz", signed), "oci://"+f.a.Host+"/charts")
	Eventually(t, "the chart", func() bool { return strings.Contains(f.b.Get("/index.yaml"), "web-1.0.0.tgz") })
	Lacks(t, f.b.Get("/index.yaml"), "web-2.0.0.tgz")

	site := StartRegistry(t, t.TempDir())
	f.b.Exit(0, Args("push --plain-http oci://"+site.Host+"/mirror"), "1 chart (1 new), 1 image (1 new)", "chart web 2.0.0: it is left out")
}
