//go:build cluster

package cluster

import (
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

// systemctl stands in for the real one, which needs systemd as the first process. It follows the
// unit's command, user and folder. The daemon holds the lock for as long as it runs.
const systemctl = `#!/bin/sh -e
unit=/etc/systemd/system/atoll.service
[ -e $unit ] || unit=/usr/lib/systemd/system/atoll.service
setting() { sed -n "s/^$1=//p" $unit; }
case $1 in -*) exec /usr/bin/systemctl "$@"; esac # a package's scripts, which only make links
case $1 in stop | restart)
	kill "$(cat /run/unit.pid)"
	flock /run/unit.lock true
esac
case $1 in enable | start | restart)
	user=$(setting User)
	install -d -o "$user" -g "$user" -m "$(setting StateDirectoryMode)" "/var/lib/$(setting StateDirectory)"
	umask "$(setting UMask)"
	cd /
	exec 9>/run/unit.lock
	flock --nonblock 9
	setpriv --reuid "$user" --regid "$user" --clear-groups --no-new-privs $(setting ExecStart) >>/var/log/atoll 2>&1 &
	echo $! >/run/unit.pid
esac
`

// overlay lets a world change folders of the machine, which never sees the changes.
func overlay(t *testing.T, folders ...string) {
	t.Helper()
	NewClient(t, "sh").Run(append([]string{"-ec", `for folder; do
		changes=$(mktemp -d -p /run); mkdir $changes/upper $changes/work
		mount -t overlay -o "lowerdir=$folder,upperdir=$changes/upper,workdir=$changes/work" changes "$folder"
	done`, "sh"}, folders...)...)
}

// newMachine returns a shell in a folder with the release's files, on a system whose changes go with the world.
func newMachine(t *testing.T) *Client {
	overlay(t, "/etc", "/usr", "/var")
	sh := NewClient(t, "sh")
	sh.Write("systemctl", []byte(systemctl))
	sh.Run("-ec", `ln -s "$1"/* .; mount -t tmpfs -o mode=755 empty /usr/local/bin; install systemctl /usr/local/bin`, "sh", distDir)
	sh.Env = []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the daemon printed:\n%s", sh.Try("-c", "cat /var/log/atoll").Stdout)
		}
	})
	return sh
}
