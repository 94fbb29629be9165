package kind

import (
	"strings"
	"testing"
)

func TestTheContainerGetsTheProxyAsItCanReachIt(t *testing.T) {
	for host, want := range map[string]string{
		"NO_PROXY=a":                           "",
		"https_proxy=http://corp:1":            "HTTPS_PROXY=http://corp:1 https_proxy=http://corp:1",
		"http_proxy=b HTTP_PROXY=a no_proxy=c": "HTTP_PROXY=a http_proxy=a NO_PROXY=c no_proxy=c",
	} {
		if got := strings.Join(proxyVariables(proxySettings(strings.Fields(host))), " "); got != want {
			t.Errorf("%s gave %s", host, got)
		}
	}
	for value, want := range map[string]string{
		"http://me:p%40ss@127.0.0.1:3128": "http://me:p%40ss@host.docker.internal:3128",
		"LOCALHOST:3128":                  "http://host.docker.internal:3128",
		"socks5://[::1]:1080":             "socks5://host.docker.internal:1080",
		"http://0.0.0.0":                  "http://host.docker.internal",
		"corp:3128":                       "corp:3128",
	} {
		got := seenFromContainer(value)
		if got != want || (managedContainer{env: []string{"HTTPS_PROXY=" + got}}).proxyIsOnHost() != (got != value) {
			t.Errorf("%s gave %s", value, got)
		}
	}
}

func TestAProxysLoginIsNeverDescribed(t *testing.T) {
	for _, value := range []string{"http://me:1234@corp:1", "me:1234@corp:1", "http://me:1234/5@corp:1", "http://me:1234#5@corp:1", "http://me:1234%@corp:1"} {
		if got := newRun(Options{}).describeProxy(managedContainer{}, managedContainer{env: []string{"HTTPS_PROXY=" + value}}); strings.Contains(got, "1234") {
			t.Errorf("%s gave %q", value, got)
		}
	}
}

func TestANodeIsExemptedOnlyIfItWouldAskItsProxyForAtoll(t *testing.T) {
	for variables, want := range map[string]string{
		"HTTP_PROXY= NO_PROXY=":                 "",
		"HTTPS_PROXY=corp":                      "",
		"HTTP_PROXY=corp NO_PROXY=a,atoll":      "",
		"HTTP_PROXY=corp no_proxy=*":            "",
		"http_proxy=corp":                       "atoll",
		"HTTP_PROXY=corp NO_PROXY=a,atoll:5001": "a,atoll:5001,atoll",
	} {
		if got, needed := addToNoProxy(proxySettings(strings.Fields(variables)), "atoll"); needed != (want != "") || needed && got != want {
			t.Errorf("%s gave %q, %t", variables, got, needed)
		}
	}
}
