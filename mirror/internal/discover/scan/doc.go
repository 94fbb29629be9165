// Package scan finds image references in manifests, values and chart annotations.
//
// Outside a pod spec nothing marks a string as an image, so two kinds of evidence are weighed: what its
// setting is called (name.go) and what it looks like (shape.go). The less the name says, the more the
// shape must. Such a result can be wrong, which is why it only warns if its upstream lacks it.
//
// # Kinds
//
//   - [Pod]: a container, an init container, an ephemeral container or an image volume, in any object
//     that embeds a pod spec.
//   - [Referenced]: anywhere else in an object, such as arguments, environment values, fields of custom
//     resources in one piece or in parts, YAML or JSON in a ConfigMap, and defaults in a CRD's schema.
//   - [Optional]: only in values, or in the annotation artifacthub.io/images, helm.sh/images or images.
//
// An object's status, managedFields and last-applied annotation name no images, and neither do labels,
// selectors, descriptions and examples. A pod's image also says whether only helm test runs it
// (objects.go), and on which platforms its pods may run (nodes.go).
//
// # Guessed names
//
// Operators often put a name together when they run. A name is guessed if a part of it was taken from
// somewhere else, and it is not also spelled out:
//
//   - A prefix comes from a setting such as registry, base, imagePrefix or --default-registry, beside it
//     or in any mapping around it. Or it comes from a sibling whose name starts alike, as DB_REGISTRY
//     does for DB_AGENT_IMAGE.
//   - A tag comes from a tag in a mapping around it, or from a version there if the name means nothing
//     without one. Or it comes from a sibling whose name ends alike, as DB_VERSION does for
//     BIG_DB_IMAGE.
//   - A part of an operator gets the operator's tag: acme/db-agent, in a container that runs
//     acme/db-operator:1.4.
//   - A blank tag in values stands for the chart's appVersion.
//   - A whole name comes from the description of an image's field in a CRD, if that says "Defaults to".
//
// If a name may exist without the guessed prefix, both are listed, unless the chart's pods take that
// owner's images only from behind the prefix. Nothing is guessed in a Secret.
//
// A name with no tag means latest, as it does to a container runtime. Outside a container's image, these
// are left out:
//
//   - an owner such as quay.io/acme, or the path in front of another image of the chart
//   - one word that is none of Docker Hub's official images, unless the user's values give it
//   - in a chart with CRDs, a repository in an operator's arguments or environment that has the same
//     owner as the operator's image, since its version as a rule comes with the user's resource
//   - a name in parts, in a section of a resource that has enabled: false
//
// # Secrets
//
// user:password is a valid reference too, so what may be a secret must show more before it is fetched or
// listed (login.go, secret.go, uservalues.go).
//
//   - In a Secret at any depth, in any stringData and in a kind such as SealedSecret, only a known
//     registry's host with a path is an image. The keys there are left out of the place that is shown.
//   - Under a name such as IMAGE_PULL_TOKEN or --registry-auth, only a path with a version or a digest
//     is. Under one such as password, nothing is.
//   - From the user's values and outside a pod's image, only what its name or its key calls an image is,
//     or what has a version, a digest, a registry's name or a path of several parts.
//   - Nothing is that holds what the values give as a password, a token or a login. A pod's image then
//     gets a warning.
//
// A registry is known if it is a well-known public one or one of Amazon's, Azure's or Google's, if it is
// among [Scanner.Hosts], or if a pod of the same chart pulls from it.
//
// # Installers
//
// An installer is an object by which a controller installs a chart, as config.IsInstaller lists them.
// Its values belong to that chart, so no image is taken from it. k0s's ClusterConfig is one if it has
// Helm extensions, and its other images count.
//
// An installer also counts inside another object, as fields or as YAML text. It does not count in an
// annotation, a description, a CRD, another installer or text that is no valid YAML. In a ConfigMap or a
// Secret it counts only if an installer refers to that, or if an object mounts the ConfigMap under
// spec.manifests. [Installs] takes them from the renders that give [Pod] images, tests aside.
package scan
