package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/opencontainers/go-digest"
	"github.com/package-url/packageurl-go"
	"github.com/santhosh-tekuri/jsonschema/v6"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// cycloneDXSchema returns the published schema, as cyclonedx-go ships it.
func cycloneDXSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	module, err := Go("list", "-m", "-f", "{{.Dir}}", "github.com/CycloneDX/cyclonedx-go").Output()
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	for _, name := range Args("bom-1.6.schema.json spdx.schema.json jsf-0.82.schemax.json") {
		text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "schema", name))
		if err != nil {
			t.Fatal(err)
		}
		schema := Decode[map[string]any](t, string(text))
		if err := compiler.AddResource(schema["$id"].(string), schema); err != nil {
			t.Fatal(err)
		}
	}
	return compiler.MustCompile("http://cyclonedx.org/schema/bom-1.6.schema.json")
}

// sbomLines checks an SBOM against the schema and its bundle, and spells out each of its facts on a line.
func sbomLines(t *testing.T, schema *jsonschema.Schema, text string, bundle []byte) string {
	t.Helper()
	if err := schema.Validate(Decode[any](t, text)); err != nil {
		t.Fatal(err)
	}
	bom := Decode[cdx.BOM](t, text)
	var lines, listed, held []string
	labels := map[string]string{"bundle": "bundle"}
	for _, c := range *bom.Components {
		listed = append(listed, c.BOMRef)
		labels[c.BOMRef] = strings.TrimSpace(c.Name + " " + c.Version)
		if purl, err := packageurl.FromString(c.PackageURL); err != nil || purl.ToString() != c.PackageURL {
			t.Errorf("%s is no canonical purl: %v", c.PackageURL, err)
		}
		lines = append(lines, labels[c.BOMRef]+" is "+c.PackageURL, labels[c.BOMRef]+" hashes to "+(*c.Hashes)[0].Value)
		for _, p := range *c.Properties {
			lines = append(lines, labels[c.BOMRef]+" has "+p.Name+" "+p.Value)
		}
	}
	for _, m := range readExported(t, bundle).record.Manifests {
		held = append(held, fmt.Sprintf("%s@%s", m.Repo, m.Digest))
	}
	if !slices.Equal(listed, held) {
		t.Errorf("the SBOM lists %v, and the bundle has %v", listed, held)
	}
	for _, d := range *bom.Dependencies {
		if d.Dependencies == nil {
			continue
		}
		for _, on := range *d.Dependencies {
			if labels[on] == "" {
				t.Errorf("%s depends on %s, which is not listed", d.Ref, on)
			}
			lines = append(lines, labels[d.Ref]+" needs "+labels[on])
		}
	}
	for _, c := range (*bom.Compositions)[1:] {
		for _, ref := range *c.Dependencies {
			lines = append(lines, fmt.Sprintf("%s is %s", labels[string(ref)], c.Aggregate))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func TestAnSBOMListsJustWhatItsBundleHolds(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	app := up.Push("app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
	signature := up.Push("app", app.ReferrersTag()+".sig", cosignSignature("signed"))
	listed := up.Push("listed", "1", upstream.Image{Seed: "listed"}.Build())
	up.Push("package", "1", upstream.CarvelBundle(listed.In("registry.example/listed")))
	db := upstream.Chart{Name: "db", Version: "1.0.0"}
	dbManifest := up.PushChart("library", db.Archive())
	web := upstream.Chart{Name: "web", Version: "1.0.0", Images: Args("registry.example/app:1 closed.example/agent:1"),
		Dependencies: []upstream.Dependency{{Name: "db", Version: "1.x", Repository: "oci://registry.example/library", Vendored: &db}}}.Archive()
	up.AddChart("stable", web)
	up.AddChart("stable", installer("platform", "2.0.0", helmRelease("web", "web", "1.0.0")).Archive())
	up.SetFile("v1/install.yaml", []byte(podOf("registry.example/app:1")))
	near := New(t, standIns(up), "platforms: [linux/amd64]", "images: [registry.example/package:1]",
		`files: ["https://charts.example/v1/install.yaml?token=s3cret"]`,
		`charts: [{repo: "https://charts.example/stable?token=s3cret", name: platform, skipImages: closed.example/agent}]`)

	near.Exit(1, Args("export site.tar --sbom site.cdx.json"), "no bundle was written")
	near.Exit(2, Args("export site.tar --sbom site.tar.001"), "a file of the bundle")
	expectNoFileLike(t, near, "*site*")
	near.Run("sync")
	near.Run(Args("export site.tar --sbom site.cdx.json")...)
	sbom := string(near.Read("site.cdx.json"))
	schema := cycloneDXSchema(t)
	lines := sbomLines(t, schema, sbom, near.Read("site.tar"))
	amd64 := "registry.example/app " + app.Children[0].Digest().String()
	arm64 := "registry.example/app " + app.Children[1].Digest().String()
	Contains(t, lines,
		"bundle needs platform 2.0.0\n",
		"platform 2.0.0 needs web 1.0.0\n",
		"web 1.0.0 needs db 1.0.0\n",
		"web 1.0.0 needs registry.example/app 1\n",
		"web 1.0.0 hashes to "+digest.FromBytes(web).Encoded(),
		"web 1.0.0 is pkg:generic/web@1.0.0?checksum=",
		"web 1.0.0 is incomplete\n",
		"web 1.0.0 has atoll:missing image closed.example/agent:1 (skipImages)\n",
		"db 1.0.0 is pkg:oci/db@"+dbManifest.Digest().String()+"?repository_url=registry.example%2Flibrary%2Fdb&tag=1.0.0\n",
		"registry.example/app 1 is pkg:oci/app@"+app.Digest().String()+"?repository_url=registry.example%2Fapp&tag=1\n",
		"registry.example/app 1 needs "+amd64,
		arm64+" has atoll:layers left out\n",
		".sig hashes to "+signature.Digest().Encoded(),
		".sig has atoll:subject "+app.Digest().String(),
		"registry.example/package 1 needs registry.example/listed ",
		"https://charts.example/v1/install.yaml needs registry.example/app 1\n")
	Lacks(t, lines, amd64+" has atoll:layers", "atoll:carried none", "bundle needs db")
	Lacks(t, sbom, "s3cret", "timestamp", near.Host)

	far := New(t, "offline: true")
	carry(t, near, far, "site.tar")
	Contains(t, sbom, `"version": "`+Decode[struct{ Bundle string }](t, far.Run(Args("import site.tar --json")...)).Bundle+`"`)
	near.Write("site.txt", []byte(far.Run("inventory")))
	near.Run(Args("export delta.tar --for site.txt --sbom delta.cdx.json")...)
	Lacks(t, sbomLines(t, schema, string(near.Read("delta.cdx.json")), near.Read("delta.tar")), "atoll:carried all", "atoll:carried some")

	near.Start().AwaitSync()
	if again := near.Run(Args("export other.tar --part-size 20kB --dry-run --sbom -")...); again != sbom {
		t.Errorf("the same bundle has another SBOM:\n%s", again)
	}
	expectNoFileLike(t, near, "other*")
}
