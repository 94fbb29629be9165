package config

import (
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
)

var firstPin, secondPin = digest.FromString("first"), digest.FromString("second")

// entriesOf returns a config with an entry of oci://x.io/a for each set of keys.
func entriesOf(keys ...string) string {
	text := "charts:\n"
	for _, k := range keys {
		text += "  - {repo: 'oci://x.io', name: a, " + k + "}\n"
	}
	return strings.NewReplacer("FIRST", firstPin.String(), "SECOND", secondPin.String(), "BARE", firstPin.Encoded()).Replace(text)
}

func TestAPinThatCannotHoldIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		entriesOf("digest: sha256:abc"):                                                 `write sha256: and all 64 digits`,
		entriesOf("versions: '1.0.0@FIRST'"):                                            `as digest: ` + firstPin.String(),
		"charts: [{repo: 'oci://x.io', name: 'a@sha256:abc'}]":                          `as digest: sha256:abc`,
		entriesOf("digest: FIRST, latest: 2"):                                           `digest pins one version`,
		entriesOf("versions: 1.0.0, digest: FIRST", "versions: v1.0.0, digest: SECOND"): `line 2 pins this version to another digest`,
		entriesOf("versions: 1.0.0, digest: FIRST", "versions: 1.0.0, rewrite: oci"):    `line 2 means rewrite: none`,
		entriesOf("rewrite: classic", "rewrite: none"):                                  `give both the same rewrite`,
	} {
		if _, err := Load(saveFiles(t, t.TempDir(), "atoll.yaml", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", text, err, want)
		}
	}
}

func TestTheMostExactEntryDecidesAChartsStyle(t *testing.T) {
	cfg := loadText(t, entriesOf("versions: '<3', rewrite: classic", "versions: 2.0.0, rewrite: none", "digest: BARE", "digest: SECOND, rewrite: oci", "versions: 3.x"))
	for _, tt := range []struct {
		chart          ChartVersion
		recorded, want Style
	}{
		{ChartVersion{Version: "1.0.0-rc.1", Manifest: firstPin}, "", StyleNone},
		{ChartVersion{Version: "1.1.0", Manifest: secondPin}, StyleNone, StyleOCI},
		{ChartVersion{Version: "1.2.0", Archive: firstPin}, "", StyleClassic},
		{ChartVersion{Version: "2.0.0"}, "", StyleNone},
		{ChartVersion{Version: "3.0.0"}, StyleNone, StyleOCI},
		{ChartVersion{Version: "4.0.0"}, StyleNone, StyleNone},
		{ChartVersion{Version: "4.0.0"}, "", StyleOCI},
	} {
		if got := cfg.RewriteOf("x.io/a", tt.chart, tt.recorded); got != tt.want {
			t.Errorf("%v, recorded as %q, has the style %q, want %q", tt.chart, tt.recorded, got, tt.want)
		}
	}
}
