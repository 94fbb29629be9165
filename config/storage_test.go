package config

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
)

func bucketWith(keys string) string {
	return "storage: {s3: {bucket: b, region: eu-west-1, " + keys + "}}\n"
}

func TestS3TakesTheValuesOfARegistrysConfig(t *testing.T) {
	s3 := loadText(t, `storage: {s3: {bucket: b, regionendpoint: "s3.corp:9000/", rootdirectory: atoll//prod/, secure: false,
  chunksize: 5242880, multipartcopychunksize: 64MiB, storageclass: STANDARD_IA, loglevel: off}}`).Storage.S3
	got := fmt.Sprintln(s3, s3.RegionEndpoint, s3.Secure, s3.ChunkSize, s3.MultipartCopyChunkSize, s3.StorageClass)
	if want := "s3://b/atoll/prod s3.corp:9000 false 5242880 67108864 STANDARD_IA\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestAMistakeInStorageNamesItsLineAndNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		"storage: {filesystem: {}}":                         `unknown key "filesystem"`,
		"storage: {redirect: true}":                         "add s3",
		"storage: {s3: {region: r}}":                        "needs a bucket",
		"storage: {s3: {bucket: 's3://b/c'}}":               "the bucket's name alone",
		bucketWith("rootDirectory: a"):                      `unknown key "rootDirectory"; use one of `,
		bucketWith("rootdirectory: a/../b"):                 "not a folder for a bucket",
		bucketWith("regionendpoint: 'https://u:hush@s3'"):   "no login",
		bucketWith("secretkey: hush"):                       "set both",
		bucketWith("secretkey: hush, secretkeyEnv: SECRET"): "only one of secretkey",
		bucketWith("chunksize: 1MiB"):                       "from 5 MiB",
		bucketWith("keyid: k"):                              "add encrypt",
		bucketWith("objectacl: public-read"):                "private",
		bucketWith("storageclass: EXPRESS_ONEZONE"):         "STANDARD_IA",
		bucketWith("caFile: absent.pem"):                    "does not exist",
		"leader: https://atoll-0:5000":                      "set storage.s3",
		bucketWith("") + "leader: atoll-0:5000":             "like https://atoll-0:5000",
	} {
		_, err := Load(saveFiles(t, t.TempDir(), "atoll.yaml", text))
		if mistake, ok := errors.AsType[*Error](err); !ok || mistake.Position.Line == 0 || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q gives\n\t%v\nwant\n\t%s", text, err, want)
		}
	}
}

func TestAnInstanceKnowsWhenLeaderNamesItself(t *testing.T) {
	for _, c := range []struct {
		name, listen, leader string
		want                 bool
	}{
		{"atoll-0", ":5000", "https://atoll-0:5000", true},
		{"Atoll-0", ":5000", "https://atoll-0.atoll.tools.svc:5000", true},
		{"atoll-0.corp", ":443", "https://atoll-0", true},
		{"atoll-1", ":5000", "https://atoll-0.atoll:5000", false},
		{"atoll-1", ":5000", "https://atoll-10:5000", false},
		{"atoll.east", ":5000", "https://atoll.west:5000", false},
		{"atoll-0", ":5001", "https://atoll-0:5000", false},
		{"", ":5000", "https://atoll-0:5000", false},
		{"a", ":5000", "http://192.0.2.1:5000", true},
		{"a", ":5000", "http://192.0.2.2:5000", false},
		{"a", "127.0.0.1:5000", "http://localhost:5000", true},
		{"a", "127.0.0.2:5000", "http://127.0.0.1:5000", false},
	} {
		leader, err := ParseAddress(c.leader)
		m := machine{c.name, []net.Addr{&net.IPNet{IP: net.ParseIP("192.0.2.1")}}}
		if got := m.answersAt(leader, []Listener{{Addr: c.listen}}); err != nil || got != c.want {
			t.Errorf("%+v: %v, %v", c, got, err)
		}
	}
}

func TestTheEnvironmentsPortDecidesTheRole(t *testing.T) {
	text := bucketWith("") + "leader: https://localhost:5000"
	if loadText(t, text).IsReplica() {
		t.Error("the instance at the leader's address is a replica")
	}
	if t.Setenv("ATOLL_LISTEN", ":5001"); !loadText(t, text).IsReplica() {
		t.Error("the instance on another port is no replica")
	}
}
