# For transparent mode by DNS: clients that are led here under an upstream's name come to port 443.
# Clients that have Atoll as their HTTPS_PROXY do not need this.
#
#   ATOLL_IP=192.0.2.7 docker compose --file docker-compose.yaml --file deploy/docker-compose.transparent.yaml up
#
# The port has all of Atoll's routes, so set auth before you open it to other machines.
services:
  atoll:
    ports:
      - ${ATOLL_IP:-127.0.0.1}:443:5000
