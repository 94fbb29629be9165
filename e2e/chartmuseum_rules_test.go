package e2e

import (
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const museumRules = `
auth:
  htpasswd: users
  anonymous: none
  rules:
    - {match: "team/secret", push: [bob]}
    - {match: "team/**", pull: [guest], push: [ann, bob]}
    - {match: "**", push: [ann]}
immutable: ["releases/**"]
signatures: [{match: "signed/**", keyring: publisher.gpg}]`

func TestChartMuseumsAPIKeepsToTheRules(t *testing.T) {
	t.Parallel()
	publisher := upstream.NewPublisher()
	a := New(t, museumRules).WriteUsers("ann", "bob", "guest")
	a.Write("publisher.gpg", publisher.Keyring())
	a.Start()
	as := func(t *testing.T, user string) museumClient { return museumClient{t, a, []string{Basic(user)}} }
	web := archiveWith("web", "1.0.0", "a: 1")
	provenance := string(publisher.Sign(t, []byte(web)))

	t.Run("a hidden chart gets the same answers, stored or not", func(t *testing.T) {
		ann, bob, guest := as(t, "ann"), as(t, "bob"), as(t, "guest")
		guest.expect(404, "GET /team/index.yaml", "")
		helm := NewClient(t, "helm3")
		helm.Run("repo", "add", "team", a.URL("/team"), "--username", "ann", "--password", Password("ann"))
		Contains(t, museumClient{t: t, a: a}.expect(401, "POST /api/team/charts", web), `{"error":`)
		guest.expect(403, "POST /api/team/charts", web)
		bob.expect(403, "POST /api/charts", web)
		ann.expect(201, "POST /api/team/charts", web)
		guest.expect(403, "DELETE /api/team/charts/web/1.0.0", "")
		helm.Run("repo", "update")
		helm.Run("pull", "team/web")

		secret := archiveWith("Secret", "1.0.0", "")
		signedSecret := string(publisher.Sign(t, []byte(secret)))
		probe := func() (answers string) {
			for _, end := range []string{"", "/1.0.0", "/latest/values", "/latest/templates"} {
				answers += ann.expect(403, "GET /api/team/charts/Secret"+end, "") + ann.expect(403, "GET /api/original/TEAM/charts/secret"+end, "")
			}
			answers += ann.expect(403, "POST /api/team/charts", secret) + ann.expect(403, "POST /api/team/prov", signedSecret)
			answers += ann.expect(403, "DELETE /api/team/charts/secret/1.0.0", "") + ann.expect(404, "GET /team/charts/Secret-1.0.0.tgz", "")
			return answers + ann.expect(200, "GET /api/team/charts?limit=1", "")
		}
		before := probe()
		bob.expect(201, "POST /api/team/charts", secret)
		if after := probe(); after != before {
			t.Errorf("the answers were\n%s\nand are now\n%s", before, after)
		}
		bob.answers(200, "GET /team/charts/Secret-1.0.0.tgz", "", secret)
		Contains(t, a.Run("audit", "team/secret"), "push", "client bob", "team/secret:1.0.0")
	})

	t.Run("an immutable version stays", func(t *testing.T) {
		ann := as(t, "ann")
		ann.expect(201, "POST /api/releases/charts", web)
		ann.expect(409, "POST /api/releases/charts", web)
		ann.expect(201, "POST /api/releases/charts?force", web)
		for request, body := range map[string]string{
			"POST /api/releases/charts?force":       archiveWith("web", "1.0.0", "a: 2"),
			"POST /api/releases/prov":               provenance,
			"DELETE /api/releases/charts/web/1.0.0": "",
		} {
			Contains(t, ann.expect(409, request, body), "immutable")
		}
		ann.answers(200, "GET /releases/web-1.0.0.tgz", "", web)
	})

	t.Run("a chart is withheld until its provenance has come", func(t *testing.T) {
		ann := as(t, "ann")
		ann.expect(201, "POST /api/signed/charts", web)
		ann.answers(200, "GET /api/signed/charts", "", "{}")
		for _, end := range []string{"", "/1.0.0", "/latest/values", "/1.0.0/templates"} {
			ann.expect(404, "GET /api/signed/charts/web"+end, "")
		}
		ann.expect(403, "GET /signed/charts/web-1.0.0.tgz", "")
		ann.expect(201, "POST /api/signed/prov", provenance)
		ann.answers(200, "GET /api/signed/charts/web/latest/values", "", "a: 1")
	})

	t.Run("a provenance with an empty message does not end the daemon", func(t *testing.T) {
		ann := as(t, "ann")
		for _, version := range Args("1.0.0 2.0.0 3.0.0") { // several are checked side by side
			chart := upstream.ChartArtifact([]byte(archiveWith("odd", version, "")), []byte("-----BEGIN PGP SIGNED MESSAGE-----\n\n-----BEGIN PGP SIGNATURE-----"))
			for _, blob := range chart.Blobs() {
				ann.expect(201, "POST /v2/signed/odd/blobs/uploads/?digest="+blob.Digest().String(), string(blob.Bytes()))
			}
			ann.expect(201, "PUT /v2/signed/odd/manifests/"+version, string(chart.Bytes()))
		}
		Contains(t, a.Try("status").Output(), "its .prov file does not verify")
		ann.expect(404, "GET /api/signed/charts/odd", "")
	})
}
