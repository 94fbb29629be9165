// Package dockerfile finds the images that BuildKit pulls for a build, with BuildKit's own parser.
//
// It takes the syntax line, and the FROM, COPY --from, RUN --mount=from= and ONBUILD instructions of the stages that
// the target needs. A base image's own ONBUILD is not seen. A Dockerfile that no Compose file builds is not read.
//
// An ARG is filled from the build's args, then from its default, then from the source's vars. TARGETARCH and its
// like are unresolved in an image's name until the vars give them. In a stage's name they select every stage that
// fits.
//
// A Dockerfile may have 1,000 stages, and an ARG 16 KiB.
package dockerfile
