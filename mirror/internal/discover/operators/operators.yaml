# What common operators start that no render of their charts shows. See docs/operators.md.
# Entries are sorted by name. `go test ./mirror/internal/discover/operators` checks them.
#
# - name: NAME               what people call the operator
#
#   Which chart is meant. It may be a subchart, at any depth and under an alias. The first entry that fits counts.
#   charts: [NAME]           the name in Chart.yaml is one of these,
#   home: [TEXT]             and Chart.yaml's home or one of its sources holds one of these,
#   mentions: [TEXT]         and one of these, such as an API group, stands in the chart's own templates/ or crds/,
#   versions: RANGE          and its version is in this range. Any other chart is left to the general rule.
#                            Give `home`, `mentions` or both, so that a stranger's chart of that name does not fit.
#
#   Images that follow from the chart's version or values. They count as `referenced`.
#   images:
#     - template: TEXT       as in the chart's own templates: .Chart, .Values, .Files, Sprig, include and tpl.
#                            It gives references with a tag or a digest, with white space between them, or none
#                            under an `if`. If it fails or prints anything else, the chart gets the warning.
#       versions: RANGE      optional: the chart's versions that this holds for
#       source: URL          where the maker says so
#
#   Whether that is all. Give one of these two:
#   complete: URL            the render and `images` show all, as can be seen there. The chart gets no warning.
#   starts:                  what else it starts. The chart is complete where none of these holds.
#     - what: PHRASE         ends the sentence "it starts images that no render shows: ..."
#       if: PIPELINE         optional, as in {{ if PIPELINE }}: the values that this holds for
#       versions: RANGE      optional
#       source: URL
#
#   Images that follow from a custom resource, in a render or in a source. They count as `referenced`.
#   A field that spells a whole image, such as spec.imageName, needs no entry. An entry may have only these.
#   resources:
#     - group: GROUP
#       kinds: [KIND]
#       template: TEXT       as above, but over the object (.kind, .spec) and with no chart
#       source: URL

- name: cert-manager
  charts: [cert-manager]
  home: [cert-manager.io, github.com/jetstack/cert-manager]
  mentions: [acme.cert-manager.io]
  # The controller starts only the ACME solver, whose image is one of its arguments.
  complete: https://github.com/cert-manager/cert-manager/blob/master/deploy/charts/cert-manager/templates/deployment.yaml

- name: Elastic Cloud on Kubernetes
  charts: [eck-operator]
  mentions: [elasticsearch.k8s.elastic.co]
  starts:
    - what: Elasticsearch, Kibana and the rest, in the versions that your resources give
      source: https://github.com/elastic/cloud-on-k8s/blob/main/pkg/controller/common/container/container.go
  resources:
    - group: elasticsearch.k8s.elastic.co
      kinds: [Elasticsearch]
      template: '{{ if not .spec.image }}docker.elastic.co/elasticsearch/elasticsearch:{{ .spec.version }}{{ end }}'
      source: https://github.com/elastic/cloud-on-k8s/blob/main/pkg/controller/common/container/container.go
