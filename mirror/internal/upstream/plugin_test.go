package upstream_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

// installPlugin installs a script for s3://, behind a plugin that is broken.
func installPlugin(t *testing.T, script string) (dir string) {
	root := t.TempDir()
	dir = filepath.Join(root, "helm-s3")
	write(t, filepath.Join(root, "broken", "plugin.yaml"), "{")
	write(t, filepath.Join(dir, "plugin.yaml"), "name: s3\ndownloaders: [{command: bin/get download, protocols: [s3, azure+https]}]")
	write(t, filepath.Join(dir, "bin", "get"), "#!/bin/sh\n"+script)
	t.Setenv("HELM_PLUGINS", t.TempDir()+string(os.PathListSeparator)+root)
	return dir
}

func TestAPluginGetsHelmsArgumentsAndEnvironment(t *testing.T) {
	dir := installPlugin(t, `printf '%s|' "$@" "$HELM_PLUGIN_NAME" "$HELM_PLUGIN_DIR" "$HELM_PLUGIN_USERNAME" "$HELM_PLUGIN_PASSWORD" "$HELM_REPOSITORY_CONFIG"`)
	list := helmRepositories(t, "repositories: [{name: b, url: 's3://bucket/charts', username: helm, password: pw}]")
	pool := newPool(t, upstream.Options{Upstreams: map[string]config.Upstream{host: {CertFile: "c", KeyFile: "k", CAFile: "ca", Credentials: robot}}})
	joined := func(parts ...string) string { return strings.Join(parts, "|") + "|" }

	wants(t, joined("download", "c", "k", "ca", "azure+https://up.test/a.tgz?x=1", "s3", dir, "robot", password, list))(
		get(t, pool, "azure+https://up.test/a.tgz?x=1", configured))
	wants(t, joined("download", "", "", "", "s3://bucket/charts/a.tgz", "s3", dir, "helm", "pw", list))(
		fetch(t, pool, upstream.Request{URL: parse("s3://bucket/charts/a.tgz"), Repo: parse("s3://bucket/charts"), Via: withLogins}))
	if name := os.Getenv("HELM_PLUGIN_NAME"); name != "" {
		t.Errorf("the process's own environment was changed: %q", name)
	}
}

func TestAFailingPluginShowsItsStderrWithoutSecrets(t *testing.T) {
	t.Setenv("AWS_SECRET_ACCESS_KEY", "s3cret-aws-key")
	for name, tt := range map[string]struct{ script, part string }{
		"at once":      {`printf '\033[31mno access\n%s %s %s\n' "$HELM_PLUGIN_PASSWORD" "$AWS_SECRET_ACCESS_KEY" "$5" >&2; exit 3`, "exit status 3: no access *** *** s3://up.test/a.tgz"},
		"after output": {"echo half; echo lost >&2; exit 1", "exit status 1: lost"},
		"by a signal":  {"kill -KILL $$", "signal: killed"},
	} {
		t.Run(name, func(t *testing.T) {
			installPlugin(t, tt.script)
			pool := newPool(t, upstream.Options{Upstreams: map[string]config.Upstream{host: {Credentials: robot}}})
			for range 20 { // more than there are slots
				fails(t, "", "the Helm plugin s3 ended with "+tt.part)(get(t, pool, "s3://up.test/a.tgz?sig=s3cret-sas", configured))
			}
		})
	}
}

func TestAHangingPluginIsStopped(t *testing.T) {
	installPlugin(t, "sleep 600")
	pool := newPool(t, upstream.Options{PluginTimeout: 50 * time.Millisecond})
	fails(t, "temporary", "did not finish within 50ms")(get(t, pool, "s3://bucket/a.tgz", configured))
}

func TestAPluginIsRunOnlyWhereItMayBe(t *testing.T) {
	dir := installPlugin(t, `touch "$HELM_PLUGIN_DIR/ran"`)
	pool := newPool(t, upstream.Options{Resolver: resolver(map[string]string{"inner.test": "127.0.0.1"})})
	fails(t, "", "anonymous")(get(t, pool, "s3://bucket/a.tgz", anonymous))
	fails(t, "", "gs://", "HELM_PLUGINS")(get(t, pool, "gs://bucket/a.tgz", withLogins))
	fails(t, "", "private address")(get(t, pool, "azure+https://inner.test/a.tgz", namedBy(host)))
	if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil {
		t.Error("the plugin ran")
	}
}

func TestAPluginIsRunAgainWithAChangedPassword(t *testing.T) {
	path := tempFile(t, "")
	installPlugin(t, `[ "$HELM_PLUGIN_PASSWORD" = "$(cat '`+path+`')" ] && printf chart`)
	pool := newPool(t, upstream.Options{Upstreams: map[string]config.Upstream{host: {Credentials: config.Credentials{Username: "u", Password: config.Secret{File: path}}}}})
	for _, password := range []string{"old", "new"} {
		write(t, path, password)
		wants(t, "chart")(get(t, pool, "s3://up.test/a.tgz", configured))
	}
}

func TestHelm4sSubprocessGettersAreRun(t *testing.T) {
	const head = "{apiVersion: v1, name: s3, type: getter/v1, runtime: subprocess, config: {protocols: [s3]}, runtimeConfig: "
	for name, runtimeConfig := range map[string]string{
		"by protocol": `{protocolCommands: [
			{protocols: [gs], platformCommand: [{command: wrong}]},
			{protocols: [s3], platformCommand: [{command: bin/get one, args: [two]}]}]}`,
		"by platform": `{platformCommand: [
			{command: wrong}, {os: plan9, command: wrong},
			{os: ` + runtime.GOOS + `, command: "${HELM_PLUGIN_DIR}/bin/get", args: [one, two]}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			dir := installPlugin(t, `printf '%s|' "$@"`)
			write(t, filepath.Join(dir, "plugin.yaml"), head+runtimeConfig+"}")
			wants(t, "one|two||||s3://up.test/a.tgz|")(get(t, newPool(t, upstream.Options{Upstreams: map[string]config.Upstream{host: {}}}), "s3://up.test/a.tgz", configured))
		})
	}
}
