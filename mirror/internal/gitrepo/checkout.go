package gitrepo

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"

	"github.com/atoll/atoll/config/problem"
)

const (
	dotGit        = ".git"
	maxConfigSize = 4 << 20
)

// Remotes returns the checkout that holds dir, or "", and the URLs of its remotes with no logins. It
// reads only config files, so it works whatever extensions the repository has.
func Remotes(dir string) (root string, urls []string, err error) {
	root, err = checkoutOf(dir)
	if root == "" {
		return "", nil, err
	}
	local, err := readConfig(filepath.Join(commonDir(root), "config"))
	if err != nil {
		return root, nil, err
	}
	configs := append(userConfigs(), local)
	for _, remote := range local.Section("remote").Subsections {
		for _, written := range remote.OptionAll("url") {
			urls = append(urls, withoutLogin(written), withoutLogin(rewritten(written, configs)))
		}
	}
	return root, slices.Compact(urls), nil
}

// checkoutOf follows links as Git does, but keeps dir's spelling of the root if it has one.
func checkoutOf(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	root := firstAbove(resolved, func(folder string) bool {
		_, err := os.Stat(filepath.Join(folder, dotGit))
		return err == nil
	})
	spelled := firstAbove(dir, func(folder string) bool {
		target, err := filepath.EvalSymlinks(folder)
		return err == nil && target == root
	})
	return cmp.Or(spelled, root), nil
}

// firstAbove returns the nearest of dir and its parents that matches, or "".
func firstAbove(dir string, matches func(string) bool) string {
	for !matches(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// commonDir returns the folder with a checkout's config: https://git-scm.com/docs/gitrepository-layout.
func commonDir(root string) string {
	gitDir := cmp.Or(pathIn(filepath.Join(root, dotGit), "gitdir:"), filepath.Join(root, dotGit))
	return cmp.Or(pathIn(filepath.Join(gitDir, "commondir"), ""), gitDir)
}

// pathIn returns the path that a file holds behind prefix, or "".
func pathIn(file, prefix string) string {
	text, err := readSmall(file)
	named, ok := strings.CutPrefix(string(text), prefix)
	if err != nil || !ok {
		return ""
	}
	named = strings.TrimSpace(named)
	if filepath.IsAbs(named) {
		return named
	}
	dir, _ := filepath.EvalSymlinks(filepath.Dir(file)) // it has just been read
	return filepath.Join(dir, named)
}

func readSmall(file string) ([]byte, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxConfigSize {
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", file, maxConfigSize>>20)
	}
	return os.ReadFile(file)
}

// readConfig takes a missing file for an empty one.
func readConfig(file string) (*gitconfig.Config, error) {
	text, err := readSmall(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	config := gitconfig.New()
	if gitconfig.NewDecoder(bytes.NewReader(text)).Decode(config) != nil { // its error may quote a token
		return nil, problem.New("", "%s cannot be read as Git's config", file).Fix("check it with git config --list")
	}
	return config, nil
}

// userConfigs returns those that can be read. They only add spellings.
func userConfigs() (configs []*gitconfig.Config) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	xdg := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	for _, file := range []string{filepath.Join(xdg, "git", "config"), filepath.Join(home, ".gitconfig")} {
		if config, err := readConfig(file); err == nil {
			configs = append(configs, config)
		}
	}
	return configs
}

// rewritten applies the longest insteadOf that matches.
func rewritten(url string, configs []*gitconfig.Config) string {
	var longest, base string
	for _, config := range configs {
		for _, rule := range config.Section("url").Subsections {
			for _, prefix := range rule.OptionAll("insteadOf") {
				if strings.HasPrefix(url, prefix) && len(prefix) > len(longest) {
					longest = prefix
					base = rule.Name
				}
			}
		}
	}
	return base + url[len(longest):]
}

// withoutLogin drops the token that CI systems put in a remote's URL.
func withoutLogin(url string) string {
	address, err := ParseAddress(url)
	if err != nil || !address.isWeb() {
		return url
	}
	return address.String()
}
