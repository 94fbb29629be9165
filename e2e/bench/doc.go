// Package bench measures the built atoll binary beside its peers. It holds only benchmarks:
//
//	make bench                        # half an hour, or less
//	make bench ROWS='Manifest|Sync'   # the benchmarks whose names match
//	make bench ROUNDS=3
//	make bench CHART=chart.tgz        # the chart of the Render rows, with its dependencies in it; by default Atoll's own
//	make bench BASELINE=atoll-0.1.0   # another build takes turns too, and gets a table of its own
//
// It needs Linux with user namespaces, and wrk, nginx, openssl, curl, iproute2, skopeo and
// kustomize on PATH. Scale needs 5 GB and 2.7 million inodes in /dev/shm.
//
// # Method
//
// Atoll runs with its defaults. The stock registry has its in-memory descriptor cache and no
// logging, and nginx serves the same bytes as files. All traffic is on loopback, but for one veth pair.
//
// The contenders take turns, and a figure is the median of ROUNDS rounds, five by default. Syncs,
// atoll push and ten releases have three at most, and atoll images has five times as many.
// A store's first sync, a first page and memory are measured once. Memory is the resident size after
// a second's rest. From 45 to 70 MB of that are the binary's own pages, and differ from run to run.
//
// # Serving
//
// A read is one second of wrk with 32 connections, or 4 for the large blob. Atoll serves a
// pulled-through name, which takes it the most work. With auth it checks a bearer token, and the
// peers check nothing.
//
// Small reads are bound by Go's HTTP server and the kernel, so NetHTTP sets them beside a handler
// that only writes the same headers and bytes.
//
// Large blobs are bound by the client. After sendfile has queued the bytes, a client on the same machine
// does TCP's sending in its own system calls. A server that copies takes that work over, which wins while
// a core is idle, and costs the server three or four times as much. Sendfile shows both. Atoll keeps
// sendfile, since a client on another machine does none of the server's work either way.
//
// Transparent uses wrk with the upstream's Host for the way by DNS, and Go's client on both sides for the
// proxy. Connections are kept open, so the cost of a CONNECT hardly shows.
//
// # Fetching and pushing
//
// The upstream is scripted. It delays each answer by 40 ms and sends 25 MB/s on each connection, and
// opening one costs nothing. A pull is timed from the request for the manifest.
//
//   - The large layer has 200 MB and comes over eight connections, so 8 times is the most that can be won.
//     skopeo copies it to a folder. The curls each save an eighth, and neither join nor check them.
//   - Each of the 30 images has four layers of 1 MB. Their first sync is bound by the processor, half of it in
//     the kernel, for the folders and fsyncs of distribution's layout. skopeo copies into the stock registry.
//   - A sync with no change makes one HEAD for each image, and reads one tag list for each repository.
//     This upstream has no signatures, so most lookups for them are left out.
//   - Push sends one image after another, its blobs side by side, with the requests that Docker makes.
//   - In Fill, atoll push and skopeo sync read the same running Atoll, and a proxy delays each of the
//     registry's answers by 40 ms. Atoll has eight blobs under way across all images, and skopeo takes one image at a time.
//   - Scan reads a Flux repository with a folder, a release, a job, an image and a patch for each app, and 20 apps
//     in each Kustomization. kustomize builds those folders one after another, and follows and substitutes nothing.
//
// # Rendering
//
// These rows are processor time, with that of child processes, and no render is cached. helm template
// renders one install, where Atoll also renders upgrades, each cluster that the chart tells apart, and both
// versions of Helm. The ten releases differ in one value.
//
// RenderAfterAnEdit goes by the clock. Its 200 releases use 20 tiny charts and 5 images, and it fails
// unless the second sync renders just one.
//
// # Large stores
//
// Growth and Scale keep their stores on tmpfs, with an upstream that has no delay, so they leave the disk's time out.
//
// Growth has 1,000 tags and 500 chart versions, and then ten times that. Its charts have images: none, and
// each tag is read once before reads are timed. Each of its 500 clients pulls a 4 MB image on connections of its
// own and checks every byte: half over HTTP, a quarter over HTTPS and a quarter over HTTP/2. Its sync with
// no change hashes every manifest and checks the size of every blob, which is about 30% of the time.
//
// Scale has 10,000 tags and 1,000 chart versions, and then ten times that. The images' files are written
// directly, so they have no lines in the audit log. Commands run with offline: true and no daemon, unless the
// row says otherwise. Those over the whole store have three rounds for the small one and one for the large,
// and are bound by system calls on small files. "One chart" has three images, and its time is mostly the
// start of the process.
//
// # Figures
//
// docs/performance.md has the main figures of one run, on 2 cores of an AMD EPYC. These are from the same run:
//
//   - Atoll had 0.74 of the bare handler's rate for a manifest, and 0.86 for a 1 kB blob. nginx served the manifest
//     62,500 times a second, and the 64 MB blob at 3.01 GB/s.
//   - With four connections on loopback, a gigabyte cost Atoll 79 ms of processor time, and the nginx that copies
//     285 ms. With one connection that nginx was the faster: 1.97 GB/s to 1.84, and across the veth pair 2.35 to 1.64.
//     A veth pair is still one machine, and no real network was measured.
//   - A cold pull-through had a small layer's first byte after 92 ms. That took 338 ms through the stock registry,
//     and 84 ms straight from the upstream.
//   - With no delay at the registry, atoll push took 814 ms and skopeo 1.6 s.
//   - In Growth's large store, a first sync took 23 s, a garbage collection 2.3 s, and the overview after a sync
//     11 ms.
package bench
