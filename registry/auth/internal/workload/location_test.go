package workload

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestABadAnswerGivesNoKeysAndARemedy(t *testing.T) {
	issuer, other := upstream.StartTLS(t).GitHubIssuer(), upstream.Start(t)
	at := location{issuer: issuer.URL()}
	if _, err := at.fetch(t.Context()); !strings.Contains(fmt.Sprint(err), "caFile") {
		t.Errorf("with no CA: %v", err)
	}
	at.ca = string(must(os.ReadFile(issuer.CAFile())))
	document := func(name, keysURL string) upstream.Fault {
		return upstream.Respond(http.StatusOK, fmt.Sprintf(`{"issuer": %q, "jwks_uri": %q}`, name, keysURL))
	}
	for _, test := range []struct {
		path  string
		fault upstream.Fault
		want  string
	}{
		{config.DiscoveryPath, upstream.LoginPage(), "no discovery document"},
		{config.DiscoveryPath, upstream.Status(http.StatusForbidden), "tokenFile"},
		{config.DiscoveryPath, document(issuer.URL()+"/", issuer.URL()+issuer.KeysPath), "write that as issuer"},
		{config.DiscoveryPath, document(issuer.URL(), other.URL()), "is no https:// URL"},
		{issuer.KeysPath, upstream.Status(http.StatusBadGateway), "the answer is 502"},
		{issuer.KeysPath, upstream.Respond(http.StatusOK, "{}"), "not a whole JSON Web Key Set"},
		{issuer.KeysPath, upstream.Respond(http.StatusOK, strings.Repeat(" ", maxAnswerBytes+1)), "limit of 1 MiB"},
		{issuer.KeysPath, upstream.Cut(20), "unexpected EOF"},
		{issuer.KeysPath, upstream.Redirect(other.URL()), "a redirect leaves the host"},
		{issuer.KeysPath, upstream.Redirect(issuer.URL()), "has no end"},
	} {
		issuer.Script(test.path, upstream.Always, test.fault)
		if keys, err := at.fetch(t.Context()); keys != nil || !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("got %d keys and %v, want %q", len(keys), err, test.want)
		}
		issuer.ClearScript()
	}
	issuer.Script(issuer.KeysPath, 1, upstream.Redirect(issuer.URL()))
	if keys, err := at.fetch(t.Context()); len(keys) != 1 || len(other.Requests()) > 0 {
		t.Errorf("got %d keys and %v, and another host got %v", len(keys), err, other.Requests())
	}
}

func TestKeysURLGetsTheTokenAsItsFileIsNow(t *testing.T) {
	server := upstream.Start(t)
	server.SetFile("/keys", []byte(`{"keys": []}`))
	at := location{issuer: "api", keysURL: server.URL() + "/keys", tokenFile: filepath.Join(t.TempDir(), "token")}
	if _, err := at.fetch(t.Context()); !strings.Contains(fmt.Sprint(err), "does not exist") {
		t.Errorf("with no file: %v", err)
	}
	for _, token := range []string{"first", "second"} {
		server.ResetTraffic()
		if err := os.WriteFile(at.tokenFile, []byte(token+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := at.fetch(t.Context())
		if got := server.Requests(); err != nil || len(got) != 1 || got[0].Header.Get("Authorization") != "Bearer "+token {
			t.Errorf("got %v after %+v", err, got)
		}
	}
}
