package bundle

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/atoll/atoll/config/problem"
)

// removeLeftovers removes the partial files of an export under this name that was killed.
// One that is running has its own locked.
func (o *output) removeLeftovers() error {
	dir, base := filepath.Split(o.name)
	entries, _ := os.ReadDir(cmp.Or(dir, ".")) // creating a file says more
	for _, entry := range entries {
		name, partial := strings.CutSuffix(entry.Name(), partialSuffix)
		whole, _ := WholeName(name)
		isOurs := name == base || whole == base || name == checksumName(base)
		if !partial || !isOurs {
			continue
		}
		leftover := filepath.Join(dir, entry.Name())
		if locked(leftover) {
			return problem.New("", "another export is writing %s", o.name).Fix("wait for it, or give this one another name")
		}
		if err := os.Remove(leftover); err != nil {
			return err
		}
	}
	return nil
}

func locked(name string) bool {
	f, err := os.Open(name)
	if err != nil {
		return false
	}
	defer f.Close()
	return errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// removeEarlier removes what an earlier export under this name wrote, so that no file of
// it is carried along with the new ones. Its parts are those that its checksums list.
func (o *output) removeEarlier() error {
	var list []byte
	if f, err := os.Open(checksumName(o.name)); err == nil {
		list, _ = io.ReadAll(io.LimitReader(f, maxParts<<10)) // what cannot be read lists nothing
		f.Close()
	}
	var stale []string
	for n := 1; bytes.Contains(list, []byte("  "+filepath.Base(PartName(o.name, n))+"\n")); n++ {
		stale = append(stale, PartName(o.name, n))
	}
	if len(stale) > 0 {
		stale = append(stale, checksumName(o.name))
	}
	if o.plan.partSize > 0 {
		stale = append(stale, o.name)
	}
	for _, name := range stale {
		if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
