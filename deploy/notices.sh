#!/bin/sh
# Prints the licences and notices of Go, and of each module that is linked into the binary $1.
set -eu
export LC_ALL=C
go=${GO:-go}

notices() {
  echo "==== $1"
  for file in "$2"/[Ll][Ii][Cc][Ee][Nn][CcSs][Ee]* "$2"/UNLICENSE "$2"/COPYING* "$2"/NOTICE* "$2"/PATENTS; do
    if [ -f "$file" ] && [ "${file##*.}" != go ]; then
      cat "$file"
      echo
    fi
  done
}

modules=$("$go" version -m "$1" | awk '$1 == "dep" { print $2 }')
# shellcheck disable=SC2086 # one argument for each module
folders=$("$go" list -m -f '{{.Path}} {{.Version}} {{.Dir}}' $modules)

notices "Go $("$go" env GOVERSION)" "$("$go" env GOROOT)"
echo "$folders" | while read -r module version folder; do
  notices "$module $version" "$folder"
done
