package scan

import (
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

// officialImages are all that a name of one word can mean at Docker Hub, where nobody else may publish one.
// Retired ones can still be pulled. Each has or had a folder in https://github.com/docker-library/docs.
//
//nolint:misspell // Eclipse spells its broker so
var officialImages = strings.Fields(`
	adminer adoptopenjdk aerospike almalinux alpine alt amazoncorretto amazonlinux api-firewall arangodb archlinux azul-zulu
	backdrop bash bonita buildpack-deps busybox caddy cassandra celery centos chronograf cirros clearlinux clefos clickhouse
	clojure composer consul convertigo couchbase couchdb crate crux dart debian django docker drupal eclipse-mosquitto
	eclipse-temurin eggdrop elasticsearch elixir emqx erlang espocrm euleros express-gateway fedora flink fluentd friendica
	fsharp gazebo gcc geonetwork ghost glassfish golang gradle groovy haproxy haskell haxe hello-world hipache hitch httpd
	hylang ibm-semeru-runtimes ibmjava influxdb iojs irssi java jenkins jetty jobber joomla jruby julia kaazing-gateway
	kapacitor kibana known kong krakend lightstreamer liquibase logstash mageia mariadb matomo maven mediawiki memcached
	mongo mongo-express monica mono mysql nats nats-streaming neo4j neurodebian nextcloud nginx nim node notary nuxeo odoo
	open-liberty openjdk opensuse oraclelinux orientdb owncloud percona perl photon php php-zendserver phpmyadmin piwik
	plone postfixadmin postgres pypy python r-base rabbitmq rails rakudo-star rapidoid redis redmine registry rethinkdb
	rocket.chat rockylinux ros ruby rust sapmachine satosa sentry silverpeas sl solr sonarqube sourcemage spark spiped storm
	swarm swift swipl teamspeak telegraf thrift tomcat tomee traefik ubuntu ubuntu-debootstrap ubuntu-upstart unit varnish
	vault websphere-liberty wordpress xwiki yourls znc zookeeper`)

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
