package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// secondsOf times work, once the disk has caught up with what came before.
func secondsOf(work func()) float64 {
	syscall.Sync()
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

// BenchmarkBundleOf5GB exports and imports through daemons, which do all the work, and
// compares that with sha256sum and cp on the bundle. It needs 15 GB of temporary space.
//
// The bundle has ten layers of 500 MB. Atoll hashes with the processor's SHA instructions, and the sha256sum of
// coreutils 9.1 does not, so its share of the time is higher beside a faster one. Parts cost more, since each has a
// checksum of its own.
func BenchmarkBundleOf5GB(b *testing.B) {
	up := upstream.Start(b)
	var layers []upstream.Blob
	for i := range int64(10) {
		layers = append(layers, upstream.ZeroBlob(500e6+i))
	}
	up.Push("app", "1", upstream.Manifest{Layers: layers}.Build())
	near := New(b, "images: [registry.example/app:1]", standIns(up))
	near.Run("sync")
	near.Configure("offline: true")

	for _, form := range []struct{ name, flags, first string }{{"one file", "", "site.tar"}, {"parts", "--part-size 4GB", "site.tar.001"}} {
		b.Run(form.name, func(b *testing.B) {
			for b.Loop() {
				far := New(b, "offline: true").Start()
				near.Start()
				seconds := map[string]float64{"export": secondsOf(func() { near.Run(Args("export " + filepath.Join(far.Dir, "site.tar ") + form.flags)...) })}
				plain := plainCopySeconds(b, far.Dir)
				seconds["import"] = secondsOf(func() { far.Run("import", form.first) })
				b.ReportMetric(plain, "sha256sum+cp-s")
				for step, a := range map[string]*Atoll{"export": near, "import": far} {
					peak, ratio := float64(a.Daemon.PeakMemory(b))/1e6, seconds[step]/plain
					b.ReportMetric(peak, step+"-peak-MB")
					b.ReportMetric(ratio, step+"-ratio")
					if a.Stop(); peak > 200 || ratio > 2 {
						b.Errorf("%s took %.0f MB and %.2f times as long as sha256sum and cp; the limits are 200 MB and 2", step, peak, ratio)
					}
				}
				if err := os.RemoveAll(far.Dir); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func plainCopySeconds(b *testing.B, dir string) float64 {
	b.Helper()
	files, _ := filepath.Glob(filepath.Join(dir, "site.tar*"))
	copies := b.TempDir()
	defer os.RemoveAll(copies)
	return secondsOf(func() {
		for _, cmd := range []*exec.Cmd{exec.Command("sha256sum", files...), exec.Command("cp", append(files, copies)...)} {
			if output, err := cmd.CombinedOutput(); err != nil {
				b.Fatalf("%s: %v\n%s", cmd, err, output)
			}
		}
	})
}
