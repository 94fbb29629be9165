package kind

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/cmd/atoll/internal/image"
	"github.com/atoll/atoll/cmd/atoll/internal/setup"
)

// markLine opens each file that is written to a node. It names Atoll's container, and
// has a checksum of the rest, by which an edit shows.
var markLine = regexp.MustCompile(`^# atoll setup kind, format 1, container (\S+), checksum \w+\n`)

func mark(container, content string) string {
	return fmt.Sprintf("# atoll setup kind, format 1, container %s, checksum %.12s\n%s", container, digest.FromString(content).Encoded(), content)
}

// readMark returns the container that a file was written for, or "" for a file of the user's.
func readMark(file string) (container string, edited bool) {
	match := markLine.FindStringSubmatch(file)
	if match == nil {
		return "", false
	}
	return match[1], file != mark(match[1], file[len(match[0]):])
}

// hostsFiles returns what every node is to have. Nodes speak plain HTTP to the container,
// which works whatever certificate it has.
func (r *run) hostsFiles(site setup.Site) (map[string]string, error) {
	address := "http://" + r.ClusterHost
	site.Addresses = append(site.Addresses, address)
	if site.Login {
		r.warn("pulls from Atoll need a login, and the nodes have none; set anonymous: pull under auth, and name anonymous in any rule for what they pull")
	}
	files, err := setup.Containerd(site, address, r.Host)
	marked := map[string]string{}
	for _, file := range files {
		marked[file.Path] = mark(r.Container, file.Content)
	}
	return marked, err
}

// containers returns the names of the Atolls that the node's files lead to.
func (n *node) containers() (names []string) {
	for _, file := range n.files {
		if name, _ := readMark(file); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// compare returns the files to write and to remove for wanted to hold, and those that
// stand in the way but are the user's.
func (n *node) compare(wanted map[string]string) (write, remove, kept []string) {
	names := slices.Concat(slices.Collect(maps.Keys(wanted)), slices.Collect(maps.Keys(n.files)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		file, there := n.files[name]
		_, linked := n.files[path.Dir(name)] // a link to a folder counts as a file
		content, want := wanted[name]
		switch container, edited := readMark(file); {
		case edited, want && (linked || there && container == ""):
			kept = append(kept, name)
		case want && file != content:
			write = append(write, name)
		case !want && container != "":
			remove = append(remove, name)
		}
	}
	return write, remove, kept
}

// configure makes wanted the only files of Atoll's on a node. containerd reads them at each pull.
func (r *run) configure(ctx context.Context, n *node, wanted map[string]string) error {
	write, remove, kept := n.compare(wanted)
	for _, name := range kept {
		r.warnOfKept(n, path.Join(n.hostsDir(), name))
	}
	if len(write) > 0 {
		what := fmt.Sprintf("write %s in %s on node %s", english.Plural(len(write), "file", ""), n.hostsDir(), n.Name)
		if err := r.change(what, func() error { return n.write(ctx, write, wanted) }); err != nil {
			return err
		}
	}
	if len(remove) == 0 {
		return nil
	}
	what := fmt.Sprintf("remove %s from %s on node %s", english.Plural(len(remove), "file", ""), n.hostsDir(), n.Name)
	return r.change(what, func() error {
		// An empty folder would hide _default from containerd.
		const script = `cd "$1" && shift && for file; do rm -f "./$file" || exit; rmdir "./${file%/*}" 2>/dev/null || true; done`
		return n.sh(script, append([]string{n.hostsDir()}, remove...)...).do(ctx)
	})
}

func (r *run) warnOfKept(n *node, file string) {
	r.warn("%s on node %s is left as it is, since you wrote or edited it; for Atoll to manage it, delete it and run this again", file, n.Name)
}

func (n *node) write(ctx context.Context, names []string, contents map[string]string) error {
	var files []image.File
	for _, name := range names {
		files = append(files, image.File{Name: path.Join(n.hostsDir(), name), Mode: 0o644, Content: []byte(contents[name])})
	}
	archive, err := image.Tar(files)
	if err != nil {
		return err
	}
	return call{args: []string{"exec", "--interactive", n.Name, "tar", "-xmf", "-", "-C", "/"}, stdin: bytes.NewReader(archive)}.do(ctx)
}
