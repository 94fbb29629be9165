# `docker compose up` serves Atoll on localhost:5000. docs/compose.md describes the variables.
name: atoll

services:
  atoll:
    container_name: atoll # its name on networks that it joins later, such as kind's
    image: atoll:local
    pull_policy: never # built if it is missing, and never a stranger's image of that name
    build:
      context: .
      target: ${ATOLL_BUILD:-source}
    restart: unless-stopped
    ports:
      - 127.0.0.1:${ATOLL_PORT:-5000}:5000
    environment:
      ATOLL_ADDRESSES: http://localhost:${ATOLL_PORT:-5000},http://atoll:5000
      HTTP_PROXY: ${HTTP_PROXY:-${http_proxy:-}}
      HTTPS_PROXY: ${HTTPS_PROXY:-${https_proxy:-}}
      NO_PROXY: ${NO_PROXY:-${no_proxy:-}}
    volumes:
      - data:/data
      # The folder, since a mounted file goes stale when an editor replaces it.
      - ${ATOLL_CONFIG_DIR:-./deploy/compose}:/etc/atoll:ro
      # A checkout that describes your site, for sources: [/site/clusters/prod]
      - ${ATOLL_SITE_DIR:-./deploy/compose}:/site:ro
    read_only: true
    tmpfs: [/tmp] # for the programs of a derived image
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
