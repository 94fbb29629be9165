// Package registry serves a store over HTTP: as an OCI registry, as Helm chart
// repositories, by ChartMuseum's API, and as plain files.
//
//	/v2/…                           the OCI distribution API 1.1
//	/PATH/index.yaml                the charts directly under PATH, or with no PATH all charts
//	/PATH/NAME-VERSION.tgz[.prov]   a chart's archive, or its provenance file
//	/api/[PATH/]charts…             ChartMuseum's API
//	/HOST/PATH                      a plain file
//	/original/…, /v2/original/…     the same with the upstream's own bytes
//
// Every chart is one OCI artifact, whichever way it came or is asked for. A mirrored chart is
// served as its variant for the client's address, unless it is asked for by digest.
//
// Every API finds a name's repository through one locator, and makes a client's changes through one
// publisher. That requires a manifest's blobs and children to be in its repository first, but not its
// foreign layers or its subject. It also keeps clients, admins too, from moving or deleting an
// immutable name or what that needs. A sync, an import and atoll remove are no clients, and can.
package registry
