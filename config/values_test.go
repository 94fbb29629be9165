package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAMistakeInValuesGivesItsLineAndRepeatsNoValue(t *testing.T) {
	for values, want := range map[string]string{
		"{password: !!int hunter2}":       `does not fit its "!!" tag`,
		"{password: {{hunter2}}}":         "is no plain text",
		"{password: &hunter2 [*hunter2]}": "an alias cannot be",
		"{password: a,hunter2,hunter2}":   "a key comes twice",
		"|\n      password: hunter2":      "write values as a mapping",
		"[password=hunter2]":              "write values as a mapping",
		`'{"password": "$hunter2"}'`:      "write values as a mapping",
	} {
		file := filepath.Join(t.TempDir(), "atoll.yaml")
		if err := os.WriteFile(file, []byte("charts:\n  - repo: https://x.io\n    name: a\n    values: "+values+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Load(file)
		if err == nil || !strings.Contains(err.Error(), ":4: values: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v, want it to say %q and no value", values, err, want)
		}
	}
}
