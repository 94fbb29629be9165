package config

import (
	"bytes"
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config/naming"
)

// Image is one entry of images, or one line of an image list.
type Image struct {
	Position Position

	// Ref has a tag or a digest, or else Versions selects among its repository's tags.
	Ref      naming.Image
	Versions Versions
}

func (l *loader) image(v value) error {
	image := Image{Position: v.position()}
	if v.node.Kind == yaml.ScalarNode {
		err := scalar(&image.Ref, naming.ParseImage)(v)
		l.addImage(image)
		return err
	}
	var (
		listFile value
		latest   int
		pattern  *regexp.Regexp
	)
	err := fields{
		"repo":     scalar(&image.Ref, parseImageRepository),
		"versions": scalar(&image.Versions, ParseVersions),
		"tags":     scalar(&pattern, parseTagPattern),
		"latest":   scalar(&latest, count),
		"list":     keep(&listFile),
	}.decode(v)
	image.Versions.latest = latest
	image.Versions.pattern = pattern
	switch {
	case err != nil:
		return err
	case listFile.node != nil && image != Image{Position: image.Position}:
		return v.errorf("list stands alone; move the other keys to an entry of their own")
	case listFile.node != nil:
		return l.content(l.imageList)(listFile)
	case image.Ref.Path == "":
		return v.errorf(`an entry is a reference such as nginx:1.27, or has repo or list, like {repo: postgres, versions: "~17"}`)
	}
	image.Versions = image.Versions.OfTags()
	l.addImage(image)
	return nil
}

// imageList adds the references in a file, one a line.
func (l *loader) imageList(path string, text []byte) error {
	if err := checkList(path, text, "images"); err != nil {
		return err
	}
	for i, line := range strings.Split(string(text), "\n") {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		at := Position{File: path, Line: i + 1}
		ref, err := naming.ParseImage(line)
		if err != nil {
			return at.errorf("%v, one on each line", err)
		}
		l.addImage(Image{Position: at, Ref: ref})
	}
	return nil
}

func checkList(path string, text []byte, of string) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return Position{File: path}.errorf("the list is empty, as a failed download leaves it; list %s in it, or a line of # to say that there are none", of)
	}
	return checkText(path, text)
}

func (l *loader) addImage(image Image) {
	l.listHost(image.Ref.Host)
	l.cfg.Images = append(l.cfg.Images, image)
}

func parseImageRepository(s string) (naming.Image, error) {
	image, err := naming.ParseImageRepository(s)
	if err == nil && image.Reference() != "" {
		return image, errors.New("it takes no tag or digest; list the reference as an entry by itself, or use versions or tags")
	}
	return image, err
}
