package e2e

import (
	"bufio"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// museumClient uses ChartMuseum's API with one login, or with none.
type museumClient struct {
	t     *testing.T
	a     *Atoll
	login []string
}

// expect sends a request, written as "METHOD PATH", and returns the answer's body.
func (c museumClient) expect(status int, request, body string, headers ...string) string {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	response := c.a.Do(method, path, body, slices.Concat(c.login, headers)...)
	if response.Status != status {
		c.t.Fatalf("%s: status %d, want %d\n%.2000s", request, response.Status, status, response.Body)
	}
	return response.Body
}

func (c museumClient) answers(status int, request, body, want string, headers ...string) {
	c.t.Helper()
	if got := c.expect(status, request, body, headers...); got != want {
		c.t.Errorf("%s gives %.300q, want %.300q", request, got, want)
	}
}

const (
	chartSaved = `{"saved":true}`
	asForm     = "Content-Type: multipart/form-data; boundary=edge"
)

// formOf takes the name of each field, and then its content.
func formOf(fields ...string) string {
	var form strings.Builder
	for field := range slices.Chunk(fields, 2) {
		fmt.Fprintf(&form, "--edge\r\nContent-Disposition: form-data; name=%q; filename=\"/tmp/a/file\"\r\n\r\n%s\r\n", field[0], field[1])
	}
	return form.String() + "--edge--\r\n"
}

// archiveWith returns a chart whose bytes differ by its values.
func archiveWith(name, version, values string) string {
	return string(upstream.Chart{Name: name, Version: version, Files: map[string]string{"values.yaml": values}}.Archive())
}

type museumEntry struct {
	Name, Version, Digest string
	URLs                  []string
	Created               time.Time
}

func (c museumClient) names(path string) string {
	c.t.Helper()
	return strings.Join(slices.Sorted(maps.Keys(Decode[map[string][]museumEntry](c.t, c.expect(200, "GET "+path, "")))), " ")
}

func TestChartMuseumsAPI(t *testing.T) {
	t.Parallel()
	a := New(t).Start()
	for name, test := range map[string]func(*testing.T, museumClient){
		"an upload is served every way":       uploadIsServedEveryWay,
		"lists, versions and files":           museumListsAndVersions,
		"only force overwrites":               onlyForceOverwrites,
		"a provenance joins its chart":        provenanceJoinsItsChart,
		"a name outlasts its first version":   rootIndexKeepsAName,
		"a bad upload is refused":             badUploadIsRefused,
		"a delete takes exactly its version":  deleteTakesItsVersion,
		"of uploads that race, one has a 201": oneOfRacingUploadsWins,
	} {
		t.Run(name, func(t *testing.T) { test(t, museumClient{t: t, a: a}) })
	}
	Contains(t, a.Get("/metrics"), `atoll_http_requests_total{code="201",method="POST",route="chartmuseum"}`)
	Contains(t, a.Get("/health"), `{"healthy":true}`)
	log := Decode[AuditLog](t, a.Run("audit", "--json"))
	if err := log.Explains(a.Data()); err != nil {
		t.Error(err)
	}
	a.Run("gc")
	a.Run("check")
}

func uploadIsServedEveryWay(t *testing.T, c museumClient) {
	archive := archiveWith("My-Web", "1.0.0+b.1", "a: 1\n")
	for repo, folder := range map[string]string{"": "/charts", "/org/charts": "/org/charts", "/Org/Team": "/org/team"} {
		// As helm cm-push does, which reads the index first.
		Contains(t, c.expect(200, "GET "+repo+"/index.yaml", ""), "apiVersion: v1")
		c.answers(201, "POST /api"+repo+"/charts", formOf("chart", archive), chartSaved, asForm)

		entry := Decode[museumEntry](t, c.expect(200, "GET /api"+repo+"/charts/My-Web/1.0.0+b.1", ""))
		if entry.Name != "My-Web" || entry.Digest != digest.FromString(archive).Encoded() || entry.Created.IsZero() {
			t.Errorf("at %q the entry is %+v", repo, entry)
		}
		c.answers(200, "GET "+repo+"/"+entry.URLs[0], "", archive)
		c.answers(200, "GET "+repo+"/charts/My-Web-1.0.0+b.1.tgz", "", archive) // as ChartMuseum's index had it
		c.expect(200, "GET /v2"+folder+"/my-web/manifests/1.0.0_b.1", "")
	}
	EachHelm(t, func(t *testing.T, helm *Client) {
		for _, chart := range []string{"My-Web --repo " + c.a.URL(""), "My-Web --repo " + c.a.URL("/org/team"), "oci://" + c.a.Host + "/charts/my-web --plain-http"} {
			Contains(t, helm.Run(Args("show values --version 1.0.0+b.1 "+chart)...), "a: 1")
		}
	})
}

func museumListsAndVersions(t *testing.T, c museumClient) {
	c.answers(200, "GET /api/lists/charts", "", "{}")
	for _, chart := range []string{"a 1.10.0", "a 1.2.0", "a 2.0.0-rc.1", "c 1.0.0"} {
		name, version, _ := strings.Cut(chart, " ")
		c.answers(201, "POST /api/lists/charts", archiveWith(name, version, "b: [1] # c\n"), chartSaved, "Content-Type: application/x-www-form-urlencoded")
	}
	helmPush(NewClient(t, "helm4"), c.a.Host, "/lists", upstream.Chart{Name: "b", Version: "1.0.0"})
	for query, want := range map[string]string{"": "a b c", "?limit=2": "a b", "?offset=1&limit=1": "b", "?offset=1": "b c", "?offset=9": ""} {
		if got := c.names("/api/lists/charts" + query); got != want {
			t.Errorf("%q lists %q, want %q", query, got, want)
		}
	}
	c.expect(400, "GET /api/lists/charts?limit=0", "")
	c.expect(400, "GET /api/lists/charts?offset=x", "")

	versions := Decode[[]museumEntry](t, c.expect(200, "GET /api/lists/charts/a", ""))
	if len(versions) != 3 || versions[0].Version != "2.0.0-rc.1" || versions[2].Version != "1.2.0" {
		t.Errorf("the versions are %+v", versions)
	}
	for asked, want := range map[string]string{"latest": "1.10.0", "~1.2": "1.2.0", "2.0.0-rc.1": "2.0.0-rc.1"} {
		if got := Decode[museumEntry](t, c.expect(200, "GET /api/lists/charts/a/"+asked, "")); got.Version != want {
			t.Errorf("%s is %s, want %s", asked, got.Version, want)
		}
	}
	c.answers(200, "GET /api/lists/charts/a/latest/values", "", "b: [1] # c\n")
	Contains(t, c.expect(200, "GET /api/lists/charts/a/1.2.0/templates", ""), `{"templates":[{"name":"templates/main.yaml","data":"YXBp`, `"values":{"b":[1]}}`)
	c.answers(200, "HEAD /api/lists/charts/a/1.2.0", "", "")
	c.answers(404, "HEAD /api/lists/charts/a/1.3.0", "", "")
	c.answers(404, "GET /api/lists/charts/d", "", `{"error":"chart not found"}`)
	c.answers(404, "PUT /api/lists/charts", "", `{"error":"not found"}`)

	c.expect(201, "POST /api/lists/charts", archiveWith("odd", "1.0.0", "a: ["))
	Contains(t, c.expect(422, "GET /api/lists/charts/odd/1.0.0/templates", ""), "values.yaml")
}

func onlyForceOverwrites(_ *testing.T, c museumClient) {
	first, second := archiveWith("web", "1.0.0", "a: 1"), archiveWith("web", "1.0.0", "a: 2")
	c.expect(201, "POST /api/force/charts", first)
	c.answers(409, "POST /api/force/charts", first, `{"error":"file already exists"}`)
	c.answers(409, "POST /api/force/charts?force=false", formOf("chart", second), `{"error":"chart already exists"}`, asForm)
	c.expect(409, "POST /api/force/charts", archiveWith("Web", "v1.0.0", ""))
	c.answers(200, "GET /force/web-1.0.0.tgz", "", first)
	c.answers(201, "POST /api/force/charts?force", second, chartSaved)
	c.expect(409, "POST /api/force/charts?force", archiveWith("web", "v1.0.0", ""))
	c.answers(200, "GET /force/web-1.0.0.tgz", "", second)

	image := upstream.Image{Seed: "no chart"}.Build()
	putParts(c.a, "force/web", image)
	c.expect(201, "PUT /v2/force/web/manifests/2.0.0", string(image.Bytes()))
	c.expect(409, "POST /api/force/charts?force", archiveWith("web", "2.0.0", ""))
}

func rootIndexKeepsAName(t *testing.T, c museumClient) {
	c.expect(201, "POST /api/keeper/charts", archiveWith("contested", "1.0.0", ""))
	c.expect(201, "POST /api/rival/charts", archiveWith("contested", "99.0.0", ""))
	c.expect(201, "POST /api/keeper/charts", archiveWith("contested", "2.0.0", ""))
	c.expect(200, "DELETE /api/keeper/charts/contested/1.0.0", "")
	index := c.expect(200, "GET /index.yaml", "")
	Contains(t, index, "keeper/contested-2.0.0.tgz")
	Lacks(t, index, "rival/")
}

func oneOfRacingUploadsWins(t *testing.T, c museumClient) {
	var racing sync.WaitGroup
	winners := make(chan string, 8)
	for n := range cap(winners) {
		archive := archiveWith("web", []string{"1.0.0", "v1.0.0"}[n%2], fmt.Sprint("n: ", n))
		racing.Go(func() {
			response, err := Send(http.DefaultClient, http.MethodPost, c.a.URL("/api/race/charts"), archive)
			if response.Status == http.StatusCreated {
				winners <- archive
			} else if response.Status != http.StatusConflict {
				t.Errorf("got %+v, %v", response, err)
			}
		})
	}
	racing.Wait()
	if len(winners) != 1 {
		t.Fatalf("%d uploads have won", len(winners))
	}
	c.answers(200, "GET /race/web-1.0.0.tgz", "", <-winners)
}

func provenanceJoinsItsChart(t *testing.T, c museumClient) {
	archive, other := archiveWith("signed", "1.0.0", "a: 1"), archiveWith("signed", "1.0.0", "a: 2")
	signed, keyring := signChart(t, "signed-1.0.0.tgz", []byte(archive))
	provenance := string(signed)
	Contains(t, c.expect(404, "POST /api/later/prov", provenance), "upload the chart first")
	c.expect(201, "POST /api/later/charts", archive)
	c.answers(201, "POST /api/later/prov", provenance, chartSaved)
	c.expect(409, "POST /api/later/charts", formOf("prov", provenance), asForm)
	c.expect(201, "POST /api/later/charts?force", archive) // which keeps the provenance

	Contains(t, c.expect(400, "POST /api/both/charts", formOf("chart", other, "prov", provenance), asForm), "not for this archive")
	c.expect(201, "POST /api/both/charts", formOf("prov", provenance, "note", "unread", "chart", archive), asForm)
	c.answers(200, "GET /v2/later/signed/manifests/1.0.0", "", c.a.Get("/v2/both/signed/manifests/1.0.0"))
	helm := NewClient(t, "helm3")
	for _, chart := range []string{"signed --repo " + c.a.URL("/later"), "oci://" + c.a.Host + "/both/signed --plain-http"} {
		helm.Run(Args("pull --verify --keyring " + keyring + " " + chart)...)
	}

	c.expect(201, "POST /api/later/charts?force", other)
	c.expect(404, "GET /later/signed-1.0.0.tgz.prov", "")
	c.expect(400, "POST /api/later/prov", provenance)
}

func badUploadIsRefused(t *testing.T, c museumClient) {
	good := archiveWith("web", "1.0.0", "")
	escaping := upstream.Tarball(map[string]string{"web/Chart.yaml": "name: web\nversion: 1.0.0\n", "web/../../outside": ""})
	for _, bad := range []struct {
		status           int
		path, body, want string
	}{
		{400, "bad/charts", "", "not a valid Helm chart"},
		{400, "bad/charts", good[:len(good)/2], "not a valid Helm chart"},
		{400, "bad/charts", string(escaping), "leaves the archive"},
		{400, "bad/charts", archiveWith("__", "1.0.0", ""), "no name that OCI allows"},
		{400, "bad/charts", formOf("file", good), "no field chart or prov"},
		{400, "bad/charts", formOf("chart", good, "chart", good), "twice"},
		{400, "bad/charts", strings.TrimSuffix(formOf("chart", good), "--edge--\r\n"), "the form cannot be read"},
		{400, "bad/prov", good, "PGP"},
		{413, "bad/charts", formOf("chart", good, "prov", strings.Repeat("a", 1<<20+1)), "limit of 1 MiB"},
		{403, "original/bad/charts", good, "reserved"},
		{403, "UI/charts", good, "reserved"},
		{403, "charts.example/stable/charts", good, "allowPush"},
	} {
		var headers []string
		if strings.HasPrefix(bad.body, "--edge") {
			headers = append(headers, asForm)
		}
		Contains(t, Decode[map[string]string](t, c.expect(bad.status, "POST /api/"+bad.path, bad.body, headers...))["error"], bad.want)
	}
	Lacks(t, c.a.Get("/v2/_catalog"), "bad/", "ui/", "charts.example")

	connection, err := net.Dial("tcp", c.a.Host)
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	fmt.Fprintf(connection, "POST /api/charts HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n", c.a.Host, 100<<20+1)
	status, _ := bufio.NewReader(connection).ReadString('\n') // with no byte of the body sent
	Contains(t, status, " 413 ")
}

func deleteTakesItsVersion(t *testing.T, c museumClient) {
	retag := func(tag string) {
		c.expect(201, "PUT /v2/gone/web/manifests/"+tag, c.a.Get("/v2/gone/web/manifests/1.0.0_b"), "Content-Type: application/vnd.oci.image.manifest.v1+json")
	}
	c.expect(201, "POST /api/gone/charts", archiveWith("web", "1.0.0+b", "a: 1"))
	retag("stable")
	c.expect(201, "POST /api/gone/charts?force", archiveWith("web", "1.0.0+b", "a: 2"))
	retag("2.0.0")
	for _, other := range Args("latest 1.0.0 1 stable") {
		c.expect(404, "DELETE /api/gone/charts/web/"+other, "")
	}
	c.answers(200, "DELETE /api/gone/charts/web/1.0.0+b", "", `{"deleted":true}`)
	c.expect(404, "DELETE /api/gone/charts/web/1.0.0+b", "")
	if left := indexedVersions(t, c.a, "/gone", "web"); left != "2.0.0" {
		t.Errorf("the index lists %q", left)
	}
	c.expect(200, "DELETE /api/gone/charts/web/2.0.0", "")
	c.answers(200, "GET /api/gone/charts", "", "{}")
}
