package chartfile

import "testing"

func TestAManifestInAnotherEncodingIsRefusedWithItsLine(t *testing.T) {
	for _, line := range []string{"# f\xfcr", "a\x00:\x00 \x001\x00"} {
		_, err := Read(files{"Chart.yaml": "name: a\r\nversion: 1.0.0\r\n" + line}.archive())
		wantError(t, err, "Chart.yaml: line 3 has a byte that is not UTF-8 text")
	}
}
