// Package upstream is the scripted upstream that Atoll's tests share: a classic
// chart repository, a Git server and a read-only OCI registry on one loopback
// port, with builders for their content.
//
//	up := upstream.Start(t)
//	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
//	up.Push("team/app", "v1", upstream.Image{Seed: "app"}.Build())
//	up.Git("team/apps").Commit(map[string]string{"web.yaml": "…"})
//	up.Script("GET /v2/*/blobs/*", 3, upstream.Cut(100))
//
// Builders are deterministic, so a test can build the same content again to
// learn what it should have received. A Server is safe for concurrent use.
//
// The package imports no other part of Atoll, so that it shares no mistake with
// the code that it tests.
package upstream
