package config

import (
	"fmt"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

// ImageSource returns the repository in which to look for an image that is not found under
// its own name. Of the keys of imageSources that the name begins with, the longest decides.
func (c *Config) ImageSource(image naming.Image) (source naming.Image, ok bool) {
	name := image.Host + "/" + image.Path
	for prefix := name; ; {
		if to, found := c.imageSources[prefix]; found {
			source.Host, source.Path, _ = strings.Cut(to+strings.TrimPrefix(name, prefix), "/")
			return source, source.Path != ""
		}
		end := strings.LastIndex(prefix, "/")
		if end < 0 {
			return naming.Image{}, false
		}
		prefix = prefix[:end]
	}
}

func (l *loader) imageSource(e entry) error {
	var from, to string
	if err := scalar(&from, parseImagePrefix)(e.key); err != nil {
		return err
	}
	if err := scalar(&to, parseImagePrefix)(e.value); err != nil {
		return err
	}
	if from == to {
		return e.value.errorf("it is the name itself; give another place to look, like docker.io/bitnamilegacy")
	}
	if _, taken := l.cfg.imageSources[from]; taken {
		return e.key.errorf("%s has a source already; keep one of them", from)
	}
	l.cfg.imageSources[from] = to
	host, _, _ := strings.Cut(to, "/")
	l.listHost(host)
	return nil
}

// parseImagePrefix reads what images' names begin with: a host, and perhaps a part of a path.
func parseImagePrefix(s string) (string, error) {
	const rest = "/a/b" // two parts, so that Docker Hub's library/ is not put in front
	prefix := strings.TrimSuffix(s, "/")
	host, _, _ := strings.Cut(prefix, "/")
	image, err := naming.ParseImageRepository(prefix + rest)
	if err != nil || image.Host != naming.Host(host) {
		return "", fmt.Errorf("%q is not the start of images' names; write a host and perhaps a path, with no scheme, tag or *, like docker.io/bitnami", s)
	}
	return strings.TrimSuffix(image.Host+"/"+image.Path, rest), nil
}
