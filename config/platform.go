package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/containerd/platforms"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

var (
	systems       = []string{"linux", "windows", "darwin", "freebsd", "wasi", "wasip1", "wasip2"}
	architectures = []string{"amd64", "arm64", "arm", "386", "ppc64le", "ppc64", "s390x", "riscv64", "loong64", "mips64le", "mips64", "wasm"}
)

func parsePlatform(s string) (ocispec.Platform, error) {
	platform, err := platforms.Parse(s)
	switch {
	case err != nil || !strings.Contains(s, "/"): // Parse would fill in this machine's other half
		return platform, fmt.Errorf("%q is not a platform; write it like linux/amd64 or linux/arm/v7", s)
	case !slices.Contains(systems, platform.OS):
		return platform, fmt.Errorf("unknown operating system %q; %s", platform.OS, useOneOf(systems))
	case !slices.Contains(architectures, platform.Architecture):
		return platform, fmt.Errorf("unknown architecture %q; %s", platform.Architecture, useOneOf(architectures))
	}
	return platform, nil
}
