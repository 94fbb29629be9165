package bench

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const (
	smallStoreTags = 1000 // with half as many chart versions
	tagsPerRepo    = 100
	chartNames     = 10
	pushesPerRound = 20 // one takes milliseconds, and varies by half
)

// site is an Atoll that mirrors a near upstream, with the paths of all its tags.
type site struct {
	*Atoll
	up        *upstream.Server
	manifests []string
	added     int
}

func newSite(b *testing.B, which build, tags int) *site {
	s, images, charts := &site{up: upstream.Start(b)}, "images:\n", "charts:\n"
	for i := range tags {
		repo, tag := fmt.Sprint("team/app", i/tagsPerRepo), fmt.Sprint("v", i%tagsPerRepo)
		s.up.Push(repo, tag, upstream.Image{Seed: fmt.Sprint(i)}.Build())
		s.manifests = append(s.manifests, "/v2/docker.io/"+repo+"/manifests/"+tag)
		if i%tagsPerRepo == 0 {
			images += fmt.Sprintf("  - {repo: docker.io/%s, tags: ^v}\n", repo)
		}
	}
	for i := range tags / 2 {
		name := fmt.Sprint("chart", i%chartNames)
		s.up.AddChart("", upstream.Chart{Name: name, Version: fmt.Sprintf("1.%d.0", i/chartNames)}.Archive())
		if i < chartNames {
			charts += fmt.Sprintf("  - {repo: https://charts.example, name: %s, versions: '*', images: none}\n", name)
		}
	}
	s.up.SetFile("/index.yaml", download(b, s.up.URL()+"/index.yaml")) // or it is rendered for each request
	s.Atoll = which.atoll(b, standIn(s.up), images, charts)
	return s
}

// inMemory puts the stores on tmpfs. On a disk, filling and removing them takes minutes.
func inMemory(b *testing.B) { b.Setenv("TMPDIR", "/dev/shm") }

func BenchmarkGrowth(b *testing.B) {
	inMemory(b)
	var small, large []*site // by build
	for _, which := range builds() {
		small = append(small, newSite(b, which, smallStoreTags))
		large = append(large, newSite(b, which, 10*smallStoreTags))
	}
	compare := func(work string, u unit, rounds int, measure func(*site) float64) {
		compareSizes(work, u, rounds, func(which build) []trial {
			return []trial{func() float64 { return measure(small[which]) }, func() float64 { return measure(large[which]) }}
		})
	}
	run := func(command string) func(*site) float64 {
		return func(s *site) float64 {
			s.up.ResetTraffic()
			return timed(func() { // not by Run, whose timeout a slow disk would outlast
				if output, err := s.Command(b.Context(), command).CombinedOutput(); err != nil {
					b.Fatalf("atoll %s: %v\n%.2000s", command, err, output)
				}
			})
		}
	}
	memory := func(work, field string) {
		compare(work, residentBytes, 1, func(s *site) float64 { return s.memory(b, field) })
	}
	compare("first sync", seconds, 1, func(s *site) float64 {
		if err := os.RemoveAll(s.Data()); err != nil {
			b.Fatal(err)
		}
		return run("sync")(s)
	})
	compare("start to ready", seconds, *rounds, func(s *site) float64 {
		defer s.Stop()
		return s.startToReady(b)
	})
	for _, s := range slices.Concat(small, large) {
		s.Synced()
	}
	memory("memory, after the sync at start", "VmRSS")
	compare("sync with no change", seconds, *rounds, run("sync"))
	compareFirstPages(b, small, large)
	compare("gc", seconds, *rounds, run("gc"))
	compareSizes("manifest by tag, over all tags", requestsPerSecond, *rounds, func(which build) []trial {
		return []trial{small[which].readAll(b), large[which].readAll(b)}
	})
	memory("memory, after those reads", "VmRSS")
	compare("push of a chart, and `/index.yaml` with it", seconds, pushesPerRound**rounds, func(s *site) float64 { return s.addChart(b) })
	memory("memory, after all that", "VmRSS")
	memory("the same, less the binary's pages", "RssAnon")
	memory("peak memory so far", "VmHWM")

	work := fmt.Sprint(crowdSize, " clients pull from the large store during a sync")
	images := imageSet(transferredImages)
	took, _ := contest(*rounds, seconds, []string{work}, func(which build) []trial {
		return []trial{func() float64 { return large[which].crowd(b, images) }}
	})
	peak, _ := contest(1, residentBytes, []string{"peak memory with those clients"}, func(which build) []trial {
		return []trial{func() float64 { return float64(large[which].Daemon.PeakMemory(b)) }}
	})
	crowdRows = append(crowdRows, row(work, seconds.format(took[0]), residentBytes.format(peak[0])))
}

// compareSizes reports the two trials of each build: of a small store, and of a large one.
func compareSizes(work string, u unit, rounds int, trialsOf func(build) []trial) {
	own, _ := contest(rounds, u, []string{work + ", small store", work + ", large store"}, trialsOf)
	reportGrowth(work, u, own[0], own[1])
}

// BenchmarkGrowthInOneRepository is the case that registries with one index file for
// each repository are slow at.
func BenchmarkGrowthInOneRepository(b *testing.B) {
	inMemory(b)
	const repo = "/v2/app/"
	reads := func(which build, tags int) trial {
		s, image := &site{Atoll: which.atoll(b).Start()}, upstream.Image{}.Build()
		push(b, s.URL(repo), "base", image)
		for i := range tags {
			s.manifests = append(s.manifests, fmt.Sprint(repo, "manifests/v", i))
		}
		inParallel(b, 16, tags, func(i int) error {
			own := upstream.Manifest{Config: image.Config, Layers: image.Layers, Annotations: map[string]string{"build": fmt.Sprint(i)}}.Build()
			_, err := exchange(http.MethodPut, s.URL(s.manifests[i]), own.Bytes(), http.StatusCreated)
			return err
		})
		return s.readAll(b)
	}
	compareSizes("manifest by tag, all tags in one repository", requestsPerSecond, *rounds, func(which build) []trial {
		return []trial{reads(which, smallStoreTags), reads(which, 10*smallStoreTags)}
	})
}

// readAll reads each tag once beforehand, or a short trial would meet only cold ones.
func (s *site) readAll(b *testing.B) trial {
	inParallel(b, 16, len(s.manifests), func(i int) error {
		_, err := exchange(http.MethodGet, s.URL(s.manifests[i]), nil, http.StatusOK)
		return err
	})
	return load{32, s.manifests, requestsPerSecond}.on(b, s.URL(""))
}

// startToReady polls by itself, since the harness's pauses are longer than a start.
func (s *site) startToReady(b *testing.B) float64 {
	start := time.Now()
	for s.Daemon = s.Background("serve"); time.Since(start) < time.Minute; time.Sleep(time.Millisecond) {
		if _, err := exchange(http.MethodGet, s.URL("/readyz"), nil, http.StatusOK); err == nil {
			return time.Since(start).Seconds()
		}
	}
	b.Fatal("Atoll did not get ready")
	return 0
}

func (s *site) addChart(b *testing.B) float64 {
	s.added++
	version := fmt.Sprintf("0.%d.0", s.added)
	chart := upstream.ChartArtifact(upstream.Chart{Name: "own", Version: version}.Archive(), nil)
	s.Get("/index.yaml")
	return timed(func() {
		push(b, s.URL("/v2/charts/own/"), version, chart)
		Contains(b, s.Get("/index.yaml"), "own-"+version+".tgz")
	})
}

// memory returns a field of the daemon's status, after a second's rest.
func (s *site) memory(b *testing.B, field string) float64 {
	time.Sleep(time.Second)
	size := MemoryOf(s.Daemon.Pid(), field)
	if size == 0 {
		b.Fatalf("/proc does not tell the daemon's %s", field)
	}
	return float64(size)
}
