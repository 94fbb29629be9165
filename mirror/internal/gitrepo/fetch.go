package gitrepo

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

// searchDepths says how many commits of each branch are searched in turn for one that the server does
// not give by its hash. After these, the whole history of all branches and tags is.
var searchDepths = []int{64, 1024}

const wholeHistory = 0

var (
	errNoCommit    = problem.New(problem.Absent, "the repository has no such commit").Fix("check the hash, and that it has been pushed")
	errFurtherBack = errors.New("the commit is not among the recent ones")
)

// Fetch is the work of getting one commit.
type Fetch struct {
	Pool    *upstream.Pool
	Via     upstream.Via
	Address Address
	Ref     Ref
	// Earlier is what Ref chose the last time, or nil.
	Earlier *Snapshot
	// TempDir gets a file with no name, which lasts as long as the result.
	TempDir string
	// Unpacking bounds the packs that are indexed at once, which is what takes memory.
	Unpacking *semaphore.Weighted
}

// Do returns the commit that Ref chooses now, which may be Earlier itself.
func (f Fetch) Do(ctx context.Context) (*Snapshot, error) {
	if f.Earlier != nil && f.Ref.fixed() {
		return f.Earlier, nil
	}
	for _, depth := range searchDepths {
		snapshot, err := f.search(ctx, depth)
		if !errors.Is(err, errFurtherBack) {
			return snapshot, err
		}
	}
	return f.search(ctx, wholeHistory)
}

func (f Fetch) search(ctx context.Context, depth int) (snapshot *Snapshot, err error) {
	talk := func(conn *upstream.GitConn) (err error) {
		snapshot, err = f.talk(ctx, conn, depth)
		return err
	}
	switch {
	case f.Address.isWeb():
		err = f.Pool.Git(ctx, f.Address.URL, f.Via, talk)
	case f.Address.URL.Scheme == schemeSSH:
		err = f.Pool.GitOverSSH(ctx, f.Address.URL, f.Address.web(), f.Via, talk)
	default:
		err = problem.New("", "git:// does not show who answers").Fix("use the repository's https:// or ssh:// URL")
	}
	return snapshot, err
}

func (f Fetch) talk(ctx context.Context, conn *upstream.GitConn, depth int) (*Snapshot, error) {
	list, err := readRefs(conn)
	if err != nil {
		return nil, err
	}
	hash, err := f.Ref.resolve(list)
	if err != nil {
		return nil, err
	}
	if f.Earlier != nil && strings.HasPrefix(f.Earlier.tip.String(), hash) {
		return f.Earlier, nil
	}
	if want, ok := directWant(list, hash); ok {
		return f.receive(ctx, conn, request(list, []plumbing.Hash{want}, 1), hash)
	}
	snapshot, err := f.receive(ctx, conn, request(list, f.Ref.tips(list, depth), depth), hash)
	if errors.Is(err, errNoCommit) && depth != wholeHistory {
		return nil, errFurtherBack
	}
	if _, tooLarge := errors.AsType[limitError](err); tooLarge {
		return nil, problem.New("", "its history had to be searched, and %w", err).Fix("name the commit by a tag, or by its full hash if the server allows that")
	}
	return snapshot, err
}

func readRefs(conn *upstream.GitConn) (*packp.AdvRefs, error) {
	list := packp.NewAdvRefs()
	// The server says no more until it is asked, so nothing is lost in the buffer.
	in := &io.LimitedReader{R: conn, N: maxListing}
	err := list.Decode(bufio.NewReader(in))
	switch {
	case in.N == 0:
		return nil, errListingTooLarge
	case errors.Is(err, packp.ErrEmptyAdvRefs), err == nil && list.IsEmpty():
		return nil, problem.New(problem.Absent, "the repository is empty")
	case err != nil:
		return nil, conn.Explain(err)
	}
	return list, nil
}

// directWant returns what to ask for to get hash with no history, if the server allows that.
func directWant(list *packp.AdvRefs, hash string) (plumbing.Hash, bool) {
	if list.Head != nil && strings.HasPrefix(list.Head.String(), hash) {
		return *list.Head, true
	}
	for name, tip := range list.References {
		peeled, annotated := list.Peeled[name]
		if strings.HasPrefix(tip.String(), hash) || annotated && strings.HasPrefix(peeled.String(), hash) {
			return tip, true
		}
	}
	return plumbing.NewHash(hash), plumbing.IsHash(hash) && list.Capabilities.Supports(capability.AllowReachableSHA1InWant)
}

// tips returns the refs in whose history a commit is sought.
func (r Ref) tips(list *packp.AdvRefs, depth int) []plumbing.Hash {
	everywhere := depth == wholeHistory
	if tip, ok := list.References[headsPath+r.Branch]; ok && !everywhere {
		return []plumbing.Hash{tip}
	}
	var tips []plumbing.Hash
	for name, tip := range list.References {
		if strings.HasPrefix(name, headsPath) || everywhere && strings.HasPrefix(name, tagsPath) {
			tips = append(tips, tip)
		}
	}
	return tips
}

// receive asks for a pack, and returns the commit in it whose hash begins so.
func (f Fetch) receive(ctx context.Context, conn *upstream.GitConn, req *packp.UploadPackRequest, hash string) (snapshot *Snapshot, err error) {
	if len(req.Wants) == 0 {
		return nil, errNoCommit
	}
	file, err := namelessFile(f.TempDir)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			file.Close()
		}
	}()
	size, err := download(conn, req, file)
	if err != nil {
		return nil, err
	}
	if err := f.Unpacking.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer f.Unpacking.Release(1)
	p, err := indexPack(ctx, io.NewSectionReader(file, 0, size))
	if err != nil {
		return nil, err
	}
	tip, found, err := p.find(hash)
	switch {
	case err != nil:
		return nil, err
	case !found:
		return nil, errNoCommit
	}
	return newSnapshot(file, p, tip)
}

func namelessFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "git")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}
