package imgpkg

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"strings"
	"testing"
)

var pin = "@sha256:" + strings.Repeat("a", 64)

func layerWith(t *testing.T, name, text string) []byte {
	t.Helper()
	var layer bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&layer, gzip.NoCompression)
	files := tar.NewWriter(zipped)
	headerErr := files.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))})
	_, writeErr := files.Write([]byte(text))
	if err := errors.Join(headerErr, writeErr, files.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return layer.Bytes()
}

func TestImagesAreListedOnceEachOrTheFaultIsNamed(t *testing.T) {
	list := "images: [{image: 'index.docker.io/library/a:1" + pin + "'}, {image: 'a" + pin + "'}]"
	tests := []struct {
		name  string
		layer []byte
		want  string
	}{
		{"two spellings", layerWith(t, "./"+listFile, list), "[docker.io/library/a" + pin + "] <nil>"},
		{"no images", layerWith(t, listFile, "kind: ImagesLock"), "[] <nil>"},
		{"no digest", layerWith(t, listFile, "images: [{image: a}]"), "without a digest"},
		{"list in a subfolder", layerWith(t, "sub/"+listFile, list), "has no .imgpkg/images.yml"},
		{"huge list", layerWith(t, listFile, strings.Repeat("#", maxListSize+1)), "limit of 4 MiB"},
		{"cut off", layerWith(t, listFile, list)[:600], "its layer is damaged"},
		{"no archive", []byte("<html>"), "no gzip archive"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := fmt.Sprintln(Images(bytes.NewReader(tt.layer))); !strings.Contains(got, tt.want) {
				t.Errorf("got %s, want %q", got, tt.want)
			}
		})
	}
}

func FuzzEveryListedImageIsPinnedByDigestAlone(f *testing.F) {
	f.Add("images:\n- image: a.example/b:1" + pin + "\n- image: c" + pin)
	f.Fuzz(func(t *testing.T, list string) {
		images, _ := parseList([]byte(list))
		for _, image := range images {
			if image.Digest.Validate() != nil || image.Tag != "" {
				t.Errorf("%q gave %s", list, image)
			}
		}
	})
}
