// Package upstream is how Atoll talks to every upstream: OCI registries, classic chart repositories, Git
// servers and Helm's downloader plugins. It moves bytes, and knows nothing of what they mean.
//
// A call passes through five layers: retries (retry.go), redirects (exchange.go), authentication
// (auth.go), the host's quota and pace (ratelimits.go) and one guarded connection (transport.go). Each
// redirect and token realm is a new target, whose credentials, TLS settings and right to a private
// address are decided afresh (target.go). Large content comes in ranges (ranges.go), each of which
// passes the last four.
//
// These stand on net/http and not on go-containerregistry's transport package, which tries plain HTTP
// unasked, refuses token realms on private addresses, renews a token once for each caller, and copies
// response bodies into its errors.
//
// Every error is one line that holds no secret, and ends with the remedy if there is one.
//
// # Retries
//
//   - A 408, a 5xx or a broken connection gets 5 attempts, with a pause that starts near 250 ms and
//     doubles. A refused connection gets 3.
//   - A 429 gets 9, at the host's pace. After 9 refusals in a row, all that wait for the host fail.
//   - Retry-After is waited for up to a minute. A longer one fails the call at once, and after a 429 the
//     host is left alone for that long, up to a day.
//   - A transfer that brings less than 1 kB/s over 30 s of waiting is broken off, and gets 2 attempts.
//   - A download that is cut asks for the rest by Range, and earns new attempts by any progress above
//     that rate. If the server ignores ranges, the start is read again and skipped.
//   - A token or a password that expires is renewed, also within a layer.
//
// # Quotas and pace
//
// A pull is a GET of a manifest. Docker Hub counts pulls and reports what is left, while HEAD is free.
// For any host that reports a quota, images are finished one by one as it runs low (turns.go), and no
// pull is sent once it is spent. A login has a quota of its own.
//
// A host that answers 429 with no spent quota gets its requests spaced out (throttle.go). The gap starts
// at 31 ms, widens with each refusal up to 4 s, and narrows while requests are accepted. Pulls, tag
// lists and other requests each have their own, and a client's request goes before a sync's. slots.go
// bounds the calls to one host.
//
// # Ranges
//
// Many upstreams limit the rate of each connection. So content of 32 MiB or more comes in ranges of 4 to
// 16 MiB, over up to eight connections. All but the first take only slots that are free, and give them
// up as soon as another download would have to wait.
//
//   - After a redirect to a signed URL, that URL is asked for the other ranges, with no more credentials
//     than the redirect got. Once it fails, the registry is asked for a new one.
//   - If a range is refused, the connections that work go on, and one is added again after 16 ranges.
//     Only the last connection's failures count as attempts.
//   - One stream is read if Range is ignored or rejected, if the answer is another range or is
//     compressed, if short answers trickle, or if no size is given.
//   - A plain file comes in ranges only if it has a strong ETag, or a Last-Modified that is a minute
//     old. Each range must have the same, so no file is made of two versions.
//   - A plain file, and a blob whose size is not known, begin with a request for the whole, which is
//     closed once ranges work.
//
// # Credentials
//
// A login goes to its own host, and to the token service that this host names. Another host that a
// redirect or a chart's URL leads to gets at most the credentials that the config has for it, and a step
// from HTTPS to plain HTTP gets none. [Access] says which logins a call may use.
//
// A login is read again when the upstream answers 401 or 403, and else after 5 minutes, or after its ttl
// if a command prints it. If a registry with a token service refuses the user's own Docker or Helm
// login, the call goes on without it, so an expired one does not block public images. The config's
// credentials are never dropped. lockout.go keeps a wrong password from locking its account.
//
// For Git over SSH, a configured sshKey is the only way that is tried. With none, a host that has
// credentials or a url is asked over HTTP, and any other with the keys of the user's ssh-agent and then
// over HTTPS. The host's key is always checked. SSH goes through no proxy, and Git's credential helpers,
// .netrc and ~/.ssh/config are not read.
//
// # Private addresses
//
// A host that the config or the user's own source names may be anywhere. One that only a chart, an
// index, a redirect or a token realm names may be on a private address only if the upstream that named
// it is private too. So a company's registry can redirect to its own object store, and a public chart
// cannot send Atoll into the user's network. Each address is checked as it is dialled. Behind a proxy or
// a plugin it cannot be seen, and the name is judged as it resolves here.
//
// # How registries behave
//
// No test talks to any of these services. Each behaviour is scripted on loopback from the service's
// docs, its source code or a bug report, and the tests cite those. A report says only what a service did
// once. No source was found for nvcr.io's limits, or for the referrers API of nvcr.io, Nexus, Azure and
// Google.
//
//   - Docker Hub allows 100 pulls in 6 hours with no login, and says what is left. It answers 401 for a
//     repository that does not exist, so the error names both causes.
//   - Quay answers 401 likewise. It allows about 50 requests a second and sends no headers about that:
//     https://github.com/quay/quay/blob/master/conf/nginx/rate-limiting.conf.jnj
//   - ECR Public allows one pull a second with no login. It answers 400 to an expired token, and 403 to
//     an expired login.
//   - Amazon ECR answers 403 to an expired password, lists at most 1,000 tags on a page, may leave out a
//     manifest's digest, and redirects layers to S3.
//   - registry.k8s.io has signatures in one region, which only their tags lead to.
//   - ghcr.io refuses a token to an expired login. Its storage answers 503, and its signed URLs expire.
//   - Google Artifact Registry refuses a token for a private or missing repository, redirects to a
//     relative URL, and answers 429 by project: https://docs.cloud.google.com/artifact-registry/quotas
//   - Azure Container Registry takes refresh tokens, and lists tags only with the scope metadata_read.
//   - mcr.microsoft.com answers 429 past its egress limit, and its firewall a 403 that passes. It holds
//     Windows' foreign layers.
//   - nvcr.io puts the scope in its token URL, and refuses a token for a gated image.
//   - GitLab gives tokens for 5 minutes, can ban an address after 30 failed logins, and answers a
//     referrers tag with the image itself.
//   - Harbor answers 401 for a missing project, and 412 by policy. Its proxy cache throttles, and
//     ignores Range: https://github.com/goharbor/harbor/tree/main/src/server/middleware
//   - Nexus can answer HEAD with 404, and links a tag list's next page by an inner path. It locks an
//     account at its fourth failed login, and forgets failures only after 15 idle minutes.
//   - Artifactory answers 403 for a missing tag. That counts as missing if the tag list lacks it, or if
//     it is a signature's.
package upstream
