package e2e

import (
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/manual"
	"github.com/atoll/atoll/e2e/upstream"
)

// upstreamRecipe returns the config under a heading of docs/upstreams.md, with
// each of its upstreams led to up.
func upstreamRecipe(t *testing.T, heading string, up *upstream.Server) string {
	t.Helper()
	var config map[string]any
	if err := yaml.Unmarshal([]byte(manual.Example(t, "upstreams.md#"+heading, "yaml")), &config); err != nil {
		t.Fatal(err)
	}
	upstreams, _ := config["upstreams"].(map[string]any)
	for _, entry := range upstreams {
		settings := entry.(map[string]any)
		written, _ := settings["url"].(string)
		_, path, _ := strings.Cut(strings.TrimPrefix(written, "https://"), "/")
		settings["url"] = up.URL() + "/" + path
	}
	text, err := yaml.Marshal(config)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// recipeContent gives up the chart and the image that the recipes name.
func recipeContent(up *upstream.Server) *upstream.Server {
	up.PushChart("helm", bareChart("web", "1.0.0"))
	up.Push("team/app", "1.4", upstream.Image{Seed: "app"}.Build())
	return up
}

func recipeSyncs(t *testing.T, a *Atoll, images int) {
	t.Helper()
	report := syncAndReport(t, a, 0)
	if reportHas(t, report, nil, nil); len(report.Charts) != 1 || len(report.Images) != images {
		t.Errorf("want 1 chart and %d images, got %+v", images, report)
	}
}

func TestTheACRRecipeOutlivesItsToken(t *testing.T) {
	t.Parallel()
	up := recipeContent(upstream.Start(t))
	up.RequireBearer("00000000-0000-0000-0000-000000000000", "first")
	a := New(t, upstreamRecipe(t, "Azure Container Registry", up))
	a.Write("acr/token", []byte("first\n"))
	renewed := a.Write("acr/token.new", []byte("second\n"))
	up.Script("GET /v2/team/app/manifests/1.4", 1, upstream.Do(func() {
		if err := os.Rename(renewed, strings.TrimSuffix(renewed, ".new")); err != nil {
			t.Error(err)
		}
		up.SetPassword("second")
		up.ExpireTokens()
	}))
	recipeSyncs(t, a, 1)
}

func TestTheECRRecipeKeepsToSmallPagesAndFollowsBlobsToS3(t *testing.T) {
	t.Parallel()
	up, s3 := recipeContent(upstream.Start(t)), recipeContent(upstream.Start(t))
	up.RequireBasic("AWS", "ecr get-login-password --region eu-west-1")
	redirectBlobs(up, s3)
	a := New(t, upstreamRecipe(t, "Amazon ECR", up))
	installScript(t, a, "bin/aws", `echo "$@"`)
	recipeSyncs(t, a, 1)
	for _, r := range up.Matching("*/tags/list") {
		if n, _ := strconv.Atoi(r.Query.Get("n")); n > 1000 {
			t.Errorf("a page of %d tags was asked for, which ECR refuses", n)
		}
	}
	for _, r := range s3.Requests() {
		if r.Status != http.StatusOK {
			t.Errorf("the object store answered %s with %d", r, r.Status)
		}
	}
}

func TestTheHarborRecipeReadsAProjectAndAProxyCache(t *testing.T) {
	t.Parallel()
	up := recipeContent(upstream.StartTLS(t))
	up.RequireBearer("robot$atoll", "secret")
	up.Push("dockerhub/library/nginx", "1.27", upstream.Image{Seed: "nginx"}.Build())
	ca, err := os.ReadFile(up.CAFile())
	if err != nil {
		t.Fatal(err)
	}
	a := New(t, upstreamRecipe(t, "Harbor", up))
	a.Write("corp-ca.pem", ca)
	a.Env = []string{"HARBOR_SECRET=secret"}
	recipeSyncs(t, a, 2)
}

func TestThePluginRecipeReadsABucket(t *testing.T) {
	t.Parallel()
	a := New(t, upstreamRecipe(t, "A Helm downloader plugin", nil))
	installBucketPlugin(t, a, "my-bucket/charts")
	recipeSyncs(t, a, 0)
	servesBytes(t, a.Start(), "/my-bucket/charts/web-1.0.0.tgz", bareChart("web", "1.0.0"))
}
