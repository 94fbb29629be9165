package scan

import "testing"

func TestATagWithADigestIsNoImageOfItsOwn(t *testing.T) {
	const pinned, whole = "main@" + sum, "ghcr.io/a/b:main@" + sum
	for name, tt := range map[string]struct{ manifest, want string }{
		"tag":               {`image: {repository: ghcr.io/a/b, tag: "` + pinned + `"}`, whole},
		"version":           {`{image: ghcr.io/a/b, version: "` + pinned + `"}`, whole},
		"imageTag":          {`{imageRepository: ghcr.io/a/b, imageTag: "` + pinned + `"}`, whole},
		"in a container":    {`containers: [{image: ghcr.io/a/b, tag: "` + pinned + `"}]`, whole},
		"flags":             {`args: [--agent-image=ghcr.io/a/b, "--agent-image-tag=` + pinned + `"]`, whole},
		"variables":         {`env: [{name: DB_IMAGE, value: ghcr.io/a/b}, {name: DB_VERSION, value: "` + pinned + `"}]`, whole},
		"with no image":     {`{image: {tag: "` + pinned + `"}, tagOverride: "` + pinned + `"}`, ""},
		"by its shape":      {`{api: "v1.2@` + sum + `", db: "17@` + sum + `"}`, ""},
		"a library's image": {`{image: "alpine@` + sum + `", helper: "busybox@` + sum + `"}`, "library/alpine@" + sum + " library/busybox@" + sum},
	} {
		t.Run(name, func(t *testing.T) { expect(t, scanned(t, tt.manifest), Referenced, tt.want) })
	}
}
