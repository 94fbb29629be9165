package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go/aws/credentials/ssocreds"

	"github.com/atoll/atoll/config"
)

// Every secret in these tests has "hush" in it.

const (
	future = "2999-01-01T00:00:00Z"
	past   = "2001-01-01T00:00:00Z"

	staticKeys = "aws_access_key_id = static\naws_secret_access_key = hush\n"
	ssoRole    = "sso_account_id = 123456789012\nsso_role_name = atoll\n"
	ssoPortal  = "sso_start_url = https://portal.example/start\nsso_region = eu-north-1\n"
	legacySSO  = "[profile work]\n" + ssoRole + ssoPortal
	sessionSSO = "[profile work]\nsso_session = corp\n" + ssoRole + "[sso-session corp]\n" + ssoPortal
	roleOfBase = "[profile work]\nrole_arn = arn:aws:iam::123456789012:role/atoll\nsource_profile = base\n"
)

var credentialScope = regexp.MustCompile(`Credential=([^/]+)/\d+/([^/]+)/`)

// signerOf returns the key and the region that a request is signed with, like "static eu-west-1".
func signerOf(r *http.Request) string {
	scope := credentialScope.FindStringSubmatch(r.Header.Get("Authorization"))
	if scope == nil {
		return "unsigned"
	}
	return scope[1] + " " + scope[2]
}

// storeWithRoles answers a GET with its signer, and grants a role to any key but "stranger".
func storeWithRoles(w http.ResponseWriter, r *http.Request) {
	key, _, _ := strings.Cut(signerOf(r), " ")
	switch {
	case r.Header.Get("X-Amz-Sso_bearer_token") != "":
		refuse(w, http.StatusBadRequest, "SentToTheStore", "")
	case r.URL.Path == "/atoll/echo":
		refuse(w, http.StatusBadRequest, "InvalidToken", r.Header.Get("X-Amz-Security-Token"))
	case r.Method == http.MethodGet:
		fmt.Fprint(w, signerOf(r))
	case key == "stranger":
		http.Error(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>Not authorized</Message></Error></ErrorResponse>", http.StatusForbidden)
	default:
		fmt.Fprintf(w, `<Response><AssumeRoleResult><Credentials><AccessKeyId>role-of-%s</AccessKeyId><SecretAccessKey>hush</SecretAccessKey>
			<SessionToken>hush-session</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></Response>`, key, future)
	}
}

// portal stands in for SSO, its token service and a container's agent.
func portal(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	switch {
	case r.URL.Path == "/container":
		fmt.Fprintf(w, `{"AccessKeyId": "container", "SecretAccessKey": "hush", "Token": "hush", "Expiration": %q}`, future)
	case r.URL.Path == "/token" && strings.Contains(string(body), "hush-renewable"):
		fmt.Fprint(w, `{"accessToken": "hush-valid", "refreshToken": "hush-next", "expiresIn": 3600}`)
	case r.Header.Get("X-Amz-Sso_bearer_token") == "hush-valid":
		fmt.Fprint(w, `{"roleCredentials": {"accessKeyId": "sso", "secretAccessKey": "hush", "sessionToken": "hush", "expiration": 4102444800000}}`)
	default:
		w.Header().Set("X-Amzn-Errortype", "UnauthorizedException")
		http.Error(w, `{"message": "Session token not found or invalid"}`, http.StatusUnauthorized)
	}
}

// user is what somebody has set up for the AWS CLI. HOME and PORTAL stand for the test's own.
type user struct {
	profiles string
	env      string // like "A=1 B=2"
	login    string // in the cache of SSO
	printed  string // by "cat HOME/printed"
}

func login(token, expires, refresh string) string {
	return fmt.Sprintf(`{"accessToken": %q, "expiresAt": %q, "refreshToken": %q, "clientId": "cli", "clientSecret": "hush"}`, token, expires, refresh)
}

func printed(key, expires string) string {
	return fmt.Sprintf(`{"Version": 1, "AccessKeyId": %q, "SecretAccessKey": "hush", "SessionToken": "hush-session", "Expiration": %q}`, key, expires)
}

func save(t *testing.T, file, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// setUp returns the settings for a store, with no keys and no region.
func (u user) setUp(t *testing.T) config.S3 {
	t.Helper()
	cfg := serve(t, storeWithRoles)
	cfg.AccessKey = config.Secret{}
	cfg.SecretKey = config.Secret{}
	cfg.Region = ""
	server := httptest.NewServer(http.HandlerFunc(portal))
	t.Cleanup(server.Close)
	home := os.Getenv("HOME")
	places := strings.NewReplacer("HOME", home, "PORTAL", server.URL, "CA_FILE", cfg.CAFile)
	for variable := range strings.FieldsSeq("AWS_PROFILE=work AWS_ENDPOINT_URL_SSO=PORTAL AWS_ENDPOINT_URL_SSO_OIDC=PORTAL " + u.env) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, places.Replace(value))
	}
	save(t, filepath.Join(home, ".aws", "config"), places.Replace(u.profiles))
	save(t, filepath.Join(home, "printed"), u.printed)
	if u.login != "" {
		logIn(t, u.login)
	}
	return cfg
}

func logIn(t *testing.T, token string) {
	t.Helper()
	for _, name := range []string{"corp", "https://portal.example/start"} {
		file, err := ssocreds.StandardCachedTokenFilepath(name)
		if err != nil {
			t.Fatal(err)
		}
		save(t, file, token)
	}
}

func wantSigner(t *testing.T, d *Driver, want string) {
	t.Helper()
	got, err := d.GetContent(t.Context(), "/file")
	if string(got) != want {
		t.Errorf("signed by %q (%v), want %q", got, err, want)
	}
}

func TestKeysAndRegionComeFromWhereTheAWSCLITakesThem(t *testing.T) {
	const process = "[profile work]\ncredential_process = cat HOME/printed\n"
	const environment = "AWS_ACCESS_KEY_ID=env AWS_SECRET_ACCESS_KEY=hush"
	valid := login("hush-valid", future, "")
	for name, c := range map[string]struct {
		user
		want string
	}{
		"a named profile":     {user{profiles: "[default]\nregion = other\n[profile work]\nregion = garage\n" + staticKeys}, "static garage"},
		"the default profile": {user{profiles: "[default]\n" + staticKeys, env: "AWS_PROFILE="}, "static us-east-1"},
		"nested settings":     {user{profiles: "[profile work]\ns3 =\n  addressing_style = path\nregion = garage\n" + staticKeys}, "static garage"},
		"AWS_REGION":          {user{profiles: "[profile work]\nregion = other\n" + staticKeys, env: "AWS_REGION=eu-west-3"}, "static eu-west-3"},
		"AWS_CONFIG_FILE":     {user{printed: "[profile work]\n" + staticKeys, env: "AWS_CONFIG_FILE=HOME/printed"}, "static us-east-1"},
		"a credentials file":  {user{printed: "[work]\n" + staticKeys, env: "AWS_SHARED_CREDENTIALS_FILE=HOME/printed"}, "static us-east-1"},
		"a role":              {user{profiles: roleOfBase + "[profile base]\n" + staticKeys}, "role-of-static us-east-1"},
		"a process":           {user{profiles: process, printed: printed("process", future)}, "process us-east-1"},
		"a process in quotes": {user{profiles: roleOfBase + "[profile base]\ncredential_process = \"cat\" \"HOME/printed\"\n", printed: printed("process", future)}, "role-of-process us-east-1"},
		"sso_start_url":       {user{profiles: legacySSO, login: valid}, "sso us-east-1"},
		"sso_session":         {user{profiles: sessionSSO, login: valid}, "sso us-east-1"},
		"a renewed login":     {user{profiles: sessionSSO, login: login("hush-old", past, "hush-renewable")}, "sso us-east-1"},
		"a role through SSO":  {user{profiles: roleOfBase + "[profile base]\n" + ssoRole + ssoPortal, login: valid}, "role-of-sso us-east-1"},
		"variables first":     {user{profiles: "[profile work]\n" + staticKeys, env: environment}, "env us-east-1"},
		"an unused bad file":  {user{profiles: "[profile work\n", env: environment}, "env us-east-1"},
		"a container's role":  {user{env: "AWS_PROFILE= AWS_CONTAINER_CREDENTIALS_FULL_URI=PORTAL/container"}, "container us-east-1"},
	} {
		t.Run(name, func(t *testing.T) { wantSigner(t, open(t, c.setUp(t)), c.want) })
	}
}

func TestTheConfigOutranksTheProfile(t *testing.T) {
	cfg := user{profiles: "[profile work]\nregion = other\n" + staticKeys}.setUp(t)
	cfg.Region = "eu-west-1"
	wantSigner(t, open(t, cfg), "static eu-west-1")

	cfg.Region = ""
	cfg.AccessKey.Value = "config"
	cfg.SecretKey.Value = "hush"
	wantSigner(t, open(t, cfg), "config us-east-1")
}

func TestTheProfileNamesTheCA(t *testing.T) {
	cfg := user{profiles: "[profile work]\nca_bundle = CA_FILE\n" + staticKeys}.setUp(t)
	cfg.CAFile = ""
	wantSigner(t, open(t, cfg), "static us-east-1")
}

// It only works the address out, and sends nothing.
func TestOnAWSTheProfileMayGiveTheRegion(t *testing.T) {
	cfg := user{profiles: "[profile work]\nregion = eu-west-3\n"}.setUp(t)
	cfg.RegionEndpoint = ""
	if got := open(t, cfg).sdk.Endpoint; got != "https://s3.eu-west-3.amazonaws.com" {
		t.Errorf("the store is at %s", got)
	}
	t.Setenv("AWS_PROFILE", "")
	_, err := New(t.Context(), cfg, nil)
	if !strings.Contains(fmt.Sprint(err), "set storage.s3.region") {
		t.Errorf("with no region: %v", err)
	}
}

func TestAProcessIsRunAgainOnlyOnceItsKeysExpire(t *testing.T) {
	d := open(t, user{profiles: "[profile work]\ncredential_process = cat HOME/printed\n", printed: printed("first", past)}.setUp(t))
	wantSigner(t, d, "first us-east-1")
	for _, key := range []string{"second", "third"} {
		save(t, filepath.Join(os.Getenv("HOME"), "printed"), printed(key, future))
		wantSigner(t, d, "second us-east-1")
	}
}

func TestANewSSOLoginNeedsNoRestart(t *testing.T) {
	for _, profiles := range []string{legacySSO, sessionSSO} {
		d := open(t, user{profiles: profiles, login: login("hush-valid", past, "")}.setUp(t))
		_, err := d.Stat(t.Context(), "/file")
		if !errors.Is(err, ErrUnavailable) || !strings.HasSuffix(err.Error(), "run aws sso login --profile work") {
			t.Errorf("with an expired login: %v", err)
		}
		logIn(t, login("hush-valid", future, ""))
		wantSigner(t, d, "sso us-east-1")
	}
}

func TestAProfilesFailureNamesItsRemedyAndNoSecret(t *testing.T) {
	const process = "[profile work]\ncredential_process = cat HOME/printed"
	// The SDK reads the output of a failed process with no lock, and drops it. The race detector would object.
	const silentFailure = process + "; exit 3"
	const logInAgain = "run aws sso login --profile work"
	for name, c := range map[string]struct {
		user
		want string
	}{
		"no login":           {user{profiles: legacySSO}, logInAgain},
		"no session":         {user{profiles: sessionSSO}, logInAgain},
		"a revoked login":    {user{profiles: sessionSSO, login: login("hush-revoked", future, "")}, logInAgain},
		"a refused renewal":  {user{profiles: sessionSSO, login: login("hush-old", past, "hush-spent")}, logInAgain},
		"half of SSO":        {user{profiles: "[profile work]\n" + ssoPortal}, "sso_account_id, sso_role_name); correct the profile work"},
		"no JSON":            {user{profiles: process, printed: "Welcome!" + printed("process", future)}, "have it print only JSON"},
		"a failing process":  {user{profiles: silentFailure}, "exit status 3); run it yourself"},
		"a refused role":     {user{profiles: roleOfBase + "[profile base]\naws_access_key_id = stranger\naws_secret_access_key = hush\n"}, "not granted (AccessDenied: Not authorized)"},
		"no source profile":  {user{profiles: roleOfBase}, "correct the profile work"},
		"MFA":                {user{profiles: roleOfBase + "mfa_serial = device\n[profile base]\n" + staticKeys}, "export-credentials --profile work"},
		"no such profile":    {user{}, "none in the AWS profile work"},
		"a bad file":         {user{profiles: "[profile hush\n" + staticKeys}, "config is not a valid file of AWS profiles"},
		"a token sent again": {user{profiles: process, printed: printed("process", future)}, "InvalidToken: ***"},
	} {
		t.Run(name, func(t *testing.T) {
			d, err := New(t.Context(), c.setUp(t), func(context.Context) error { return nil })
			if err == nil {
				defer d.Close()
				_, err = d.GetContent(t.Context(), "/echo")
			}
			if got := fmt.Sprint(err); !strings.Contains(got, c.want) || strings.Contains(got, "hush") || strings.Contains(got, "\n") {
				t.Errorf("got %s\nwant %s", got, c.want)
			}
		})
	}
}
