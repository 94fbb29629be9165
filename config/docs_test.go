package config

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/e2e/manual"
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

// The reference is made from the schema, which the tests beside this one hold to the loader.
func TestTheReferenceHasEveryKey(t *testing.T) {
	objects := objectsOf(compileSchema(t))
	var page strings.Builder
	for _, path := range slices.Sorted(maps.Keys(objects)) {
		var rows [][]string
		for _, key := range slices.Sorted(maps.Keys(objects[path])) {
			rows = append(rows, keyRow(key, objects[path][key]))
		}
		fmt.Fprintf(&page, "\n## %s\n", cmp.Or(strings.ReplaceAll(path, "*", "HOST"), "Top-level keys"))
		page.WriteString(manual.Table([]string{"key", "meaning"}, rows))
	}
	manual.ExpectGenerated(t, "docs/configuration.md", page.String())
}

func keyRow(key string, property *jsonschema.Schema) []string {
	meaning := manual.Text(property.Description)
	if property.Enum != nil && len(property.Enum.Values) > 1 {
		var choices []string
		for _, choice := range property.Enum.Values {
			choices = append(choices, fmt.Sprintf("`%v`", choice))
		}
		meaning += " One of " + strings.Join(choices, ", ") + "."
	}
	if property.Default != nil {
		meaning += fmt.Sprintf(" Default: `%v`.", *property.Default)
	}
	return []string{"`" + key + "`", meaning}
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
