package config

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/e2e/upstream"
)

func readDoc(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheReferenceHasEveryKey(t *testing.T) {
	_, table, _ := strings.Cut(readDoc(t, "docs/configuration.md"), "## Keys")
	for key := range newLoader().keys() {
		if !regexp.MustCompile(`(?m)^\|[^|]*` + "`" + key + "`").MatchString(table) {
			t.Errorf("docs/configuration.md has no row for %s", key)
		}
	}
}

func TestTheStoragePageHasEveryKeyOfS3(t *testing.T) {
	page := readDoc(t, "docs/storage.md")
	for key := range newLoader().s3Keys(&S3{}) {
		if !strings.Contains(page, "`"+key+"`") {
			t.Errorf("docs/storage.md lacks %s", key)
		}
	}
}

// shippedConfigs returns the starter, the configs under deploy and those in the manual, by source.
// A block of YAML there is a config if it begins with a key of one, or holds the Helm chart's config.
func shippedConfigs(t *testing.T) map[string]string {
	t.Helper()
	configs := map[string]string{}
	for _, pattern := range []string{"atoll.yaml", "deploy/*/atoll.yaml", "README.md", "docs/*.md"} {
		names, _ := fs.Glob(os.DirFS(".."), pattern)
		before := len(configs)
		for _, name := range names {
			if strings.HasSuffix(name, ".yaml") {
				configs[name] = readDoc(t, name)
			}
			for i, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readDoc(t, name), -1) {
				source, text := fmt.Sprint(name, ", block ", i+1), block[1]
				var chart struct{ Config yaml.Node }
				if yaml.Unmarshal([]byte(text), &chart) == nil && !chart.Config.IsZero() {
					inner, _ := yaml.Marshal(&chart.Config)
					configs[source] = string(inner)
				} else if first := regexp.MustCompile(`(?m)^[\w-]+`).FindString(text); newLoader().keys()[first] != nil || strings.HasPrefix(first, "x-") {
					configs[source] = text
				}
			}
		}
		if len(configs) == before {
			t.Errorf("%s has no config", pattern)
		}
	}
	return configs
}

func TestTheShippedConfigsLoad(t *testing.T) {
	named := []string{
		"export.pub", anyPublicKey, "files.list", "https://dl.k8s.io/release/stable.txt",
		"users", "ci:" + anyHash + "\nops:" + anyHash, "images.list", "nginx", "prod.yaml", "", "corp-ca.pem", "", "deploy-key", "", "known_hosts", "",
		"cosign.pub", anyPublicKey, "publisher.gpg", string(upstream.NewPublisher().Keyring()), "root.json", publicRoot(t),
		"cluster-keys.json", `{"keys": []}`, "cluster-ca.crt", anyCertificate(t),
	}
	for source, text := range shippedConfigs(t) {
		if _, err := Load(saveFiles(t, t.TempDir(), append([]string{"atoll.yaml", text}, named...)...)); err != nil {
			t.Errorf("%s: %v", source, err)
		}
	}
}

const anyHash = "$2y$05$c4WoMPo3SXsafkva.HHa6uXQZWr7oboPiC2bT/r7q1BB8I2s0BRqC"
