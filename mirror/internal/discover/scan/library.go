package scan

import (
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

// officialImages are all that a name of one word can mean at Docker Hub, where nobody else may publish one.
// See https://github.com/docker-library/official-images/tree/master/library.
//
//nolint:misspell // Eclipse spells its broker so
var officialImages = strings.Fields(`
	adminer aerospike almalinux alpine alt amazoncorretto amazonlinux api-firewall arangodb archlinux backdrop bash bonita
	buildpack-deps busybox caddy cassandra centos chronograf cirros clearlinux clefos clickhouse clojure composer consul
	convertigo couchbase couchdb crate dart debian docker drupal eclipse-mosquitto eclipse-temurin eggdrop elasticsearch
	elixir emqx erlang express-gateway fedora flink fluentd friendica gazebo gcc geonetwork ghost golang gradle groovy
	haproxy haskell haxe hello-world hitch httpd hylang ibm-semeru-runtimes ibmjava influxdb irssi java jenkins jetty
	jobber joomla jruby julia kapacitor kibana kong krakend lightstreamer liquibase logstash mageia mariadb matomo maven
	mediawiki memcached mongo mongo-express monica mono mysql nats nats-streaming neo4j neurodebian nextcloud nginx node
	notary nuxeo odoo open-liberty openjdk oraclelinux orientdb percona perl photon php php-zendserver phpmyadmin plone
	postfixadmin postgres pypy python r-base rabbitmq rakudo-star redis redmine registry rethinkdb rocket.chat rockylinux
	ros ruby rust sapmachine satosa sentry silverpeas sl solr sonarqube spark spiped storm swift swipl teamspeak telegraf
	tomcat tomee traefik ubuntu unit varnish vault websphere-liberty wordpress xwiki yourls znc zookeeper`)

func isOfficial(word string) bool { return slices.Contains(officialImages, word) }

// holdsNoImage reports whether a repository is only an owner's name, or a word that lacks its owner.
func holdsNoImage(image naming.Image) bool {
	switch image.Host {
	case "docker.io":
		word, inLibrary := strings.CutPrefix(image.Path, "library/")
		return inLibrary && !isOfficial(word)
	case "quay.io", "ghcr.io", "gcr.io", "nvcr.io", "public.ecr.aws", "registry.gitlab.com", "docker.elastic.co":
		return !strings.Contains(image.Path, "/")
	}
	return false
}
