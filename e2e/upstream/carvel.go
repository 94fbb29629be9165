package upstream

// CarvelBundle returns one that lists images, as imgpkg push makes it.
func CarvelBundle(images ...string) Artifact {
	list := "apiVersion: imgpkg.carvel.dev/v1alpha1\nkind: ImagesLock\nimages:\n"
	for _, image := range images {
		list += "- image: " + image + "\n  annotations: {kbld.carvel.dev/id: x}\n"
	}
	return Image{Docker: true, Labels: map[string]string{"dev.carvel.imgpkg.bundle": "true"}, Files: map[string]string{".imgpkg/images.yml": list}}.Build()
}

// In returns the artifact's name by digest in a repository.
func (a Artifact) In(repo string) string { return repo + "@" + a.Digest().String() }
