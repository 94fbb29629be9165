# What clients pulled through Atoll and nothing else selected. Review it, and list it under sources.
# atoll record adds to this file, and keeps your edits.
recording: 1

charts:
  - {repo: https://charts.example/open, name: demanded, versions: 1.0.0}

images:
  - registry.example/open/app:1

files:
  - https://charts.example/downloads/demanded.bin
