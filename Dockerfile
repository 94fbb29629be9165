# Atoll's image. It is compiled here by default; --target prebuilt takes the binary that
# `make linux` wrote, and pulls nothing. cmd/atoll/internal/image describes the same image.

# With no shell, a folder of the user's can only be made by copying one.
FROM scratch AS folders
WORKDIR /empty

FROM scratch AS base
COPY --from=folders --chown=65532:65532 /empty /data
WORKDIR /etc/atoll
ENV ATOLL_LISTEN=:5000 ATOLL_DATA=/data
LABEL org.opencontainers.image.title=atoll org.opencontainers.image.licenses=Apache-2.0
USER 65532:65532
VOLUME /data
EXPOSE 5000
HEALTHCHECK --interval=5s --timeout=5s --start-period=1m CMD ["/usr/local/bin/atoll", "health"]
ENTRYPOINT ["/usr/local/bin/atoll"]
CMD ["serve"]

# This comes before the compiler, since Docker's classic builder runs every stage above its target.
FROM base AS prebuilt
COPY bin/linux/atoll /usr/local/bin/atoll

FROM golang:1.26 AS compiler
WORKDIR /src
ENV GOTOOLCHAIN=auto
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# The version is the source's, unless --build-arg VERSION names another.
ARG VERSION
RUN make linux ${VERSION:+VERSION=$VERSION}

FROM base AS source
COPY --from=compiler /src/bin/linux/atoll /usr/local/bin/atoll
