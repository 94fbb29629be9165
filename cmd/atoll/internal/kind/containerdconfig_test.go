package kind

import (
	"strings"
	"testing"

	"github.com/atoll/atoll/cmd/atoll/internal/setup"
)

const (
	cri2     = "version = 2\n[plugins.'io.containerd.grpc.v1.cri']\n"
	images3  = "version = 3\n[plugins.'io.containerd.cri.v1.images']\n"
	likeKind = "# kind's\nversion = 2\n\n[plugins.'io.containerd.grpc.v1.cri'.containerd]\n  discard_unpacked_layers = true # saves room\n" + runtimes
	runtimes = "  runtimes.runc.runtime_type = 'io.containerd.runc.v2'\n"
	twoPaths = setup.RegistryTable2 + "\n  config_path = '/a:/b'\n"
)

func parsed(t *testing.T, text string) containerdConfig {
	t.Helper()
	config, err := parseContainerdConfig(text)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestTheHostsFolderIsReadFromTheTableThatContainerdGoesBy(t *testing.T) {
	for text, want := range map[string]string{
		"": defaultHostsDir,
		setup.RegistryTable2 + "\r\n# config_path = '/a'\r\nconfig_path = '/b:/c'\r\n": "/b",
		images3 + "registry.config_path = '/d'":                                        "/d",
		"version = 2\n" + setup.RegistryTable3 + "\nconfig_path = '/d'":                "/d",
		"version = 2\n" + twoPaths + setup.RegistryTable3 + "\nconfig_path = '/d'":     "/a",
		"version = 3\n" + twoPaths:                                                     defaultHostsDir,
		"[plugins.'io.containerd.transfer.v1.local']\nconfig_path = '/e'":              defaultHostsDir,
	} {
		if got := parsed(t, text).hostsDir(); got != want {
			t.Errorf("%q gave %s", text, got)
		}
	}
}

func TestANodeIsMendedOnlyWhereItsReleaseWouldReadNoHostsFile(t *testing.T) {
	const none, all, from22, before21 = "", "1.6.20~ds1 v2.0.2 v2.1.4 v2.2.0-rc.1 v2.10.0 unknown", "v2.2.0-rc.1 v2.10.0", "1.6.20~ds1 v2.0.2 unknown"
	for text, want := range map[string]string{
		likeKind:                               from22,
		likeKind + twoPaths:                    all,
		cri2:                                   none,
		cri2 + twoPaths:                        before21,
		strings.TrimSuffix(likeKind, runtimes): none,
		cri2 + "use_local_image_pull = true":   none,
		strings.Replace(likeKind, "true", "false", 1):    none,
		cri2 + "registry.config_path = '/a'":             all,
		cri2 + "max_concurrent_downloads = 3":            none,
		cri2 + "max_concurrent_downloads = 9":            from22,
		cri2 + "registry.configs.corp.auth.auth = 'x'":   from22,
		images3 + "use_local_image_pull = true":          from22,
		images3 + "disable_snapshot_annotations = true":  none,
		images3 + "disable_snapshot_annotations = false": from22,
		images3 + "image_pull_with_sync_fs = true":       from22,
	} {
		var reading []string
		for release := range strings.FieldsSeq(all) {
			if parsed(t, text).readsHostsDir("containerd github.com/containerd/containerd/v2 " + release + " cb107664") {
				reading = append(reading, release)
			}
		}
		if got := strings.Join(reading, " "); got != want {
			t.Errorf("%q works with %q, want %q", text, got, want)
		}
	}
}

var mendable = []string{"", likeKind, cri2 + twoPaths, images3, strings.ReplaceAll(likeKind, "\n", "\r\n"), strings.TrimSpace(likeKind), cri2 + setup.RegistryTable2 + "\nconfig_path = ''\n"}

func TestMendingKeepsTheRestOfTheConfig(t *testing.T) {
	for _, text := range mendable {
		repaired, err := parsed(t, text).withConfigPath()
		if err != nil || !parsed(t, repaired).readsHostsDir("containerd x v2.1.0") {
			t.Errorf("%q became %q, %v", text, repaired, err)
		}
		for line := range strings.Lines(text) {
			if !strings.Contains(repaired, line) && !strings.Contains(line, "config_path") {
				t.Errorf("%q is not in %q", line, repaired)
			}
		}
	}
	if _, err := parsed(t, cri2+"registry = {}").withConfigPath(); err == nil {
		t.Error("an inline table was given a header")
	}
}

func TestUnmendingKeepsLaterEdits(t *testing.T) {
	const login = "[plugins.'io.containerd.grpc.v1.cri'.registry.headers]\nx = ['y']\n"
	for _, c := range []struct{ original, now, want string }{
		{cri2, cri2 + setup.RegistryTable2 + "\nconfig_path = '/etc/containerd/certs.d'\n" + login, cri2 + setup.RegistryTable2 + "\n" + login},
		{cri2 + twoPaths, cri2 + setup.RegistryTable2 + "\nconfig_path = '/a'\n" + login, cri2 + setup.RegistryTable2 + "\nconfig_path = '/a:/b'\n" + login},
		{cri2, cri2 + twoPaths, cri2 + twoPaths},
	} {
		n := node{config: parsed(t, c.now), original: mark("atoll", c.original)}
		if got, err := n.restoredConfig(); got != c.want || err != nil {
			t.Errorf("%q became %q, %v", c.now, got, err)
		}
	}
}

func FuzzMendingIsUndoneToTheByte(f *testing.F) {
	for _, text := range mendable {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		original, err := parseContainerdConfig(text)
		if err != nil {
			return
		}
		repaired, err := original.withConfigPath()
		if err != nil {
			return
		}
		n := node{config: parsed(t, repaired), original: mark("atoll", text)}
		if got, err := n.restoredConfig(); got != text || err != nil {
			t.Errorf("%q became %q, and then %q, %v", text, repaired, got, err)
		}
	})
}
