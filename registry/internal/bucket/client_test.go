package bucket

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go/aws/session"
	"github.com/aws/aws-sdk-go/service/sts"

	"github.com/atoll/atoll/config"
)

// These tests script what AWS does and SeaweedFS does not. The store's tests do the rest.

// serve returns the settings for a store on loopback, and hides this machine's own from the SDK.
func serve(t *testing.T, handler http.HandlerFunc) config.S3 {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return config.S3{
		Bucket: "atoll", Region: "eu-west-1", RegionEndpoint: server.URL, ForcePathStyle: true, Secure: true, V4Auth: true,
		AccessKey: config.Secret{Value: "access"}, SecretKey: config.Secret{Value: "secret"},
		ObjectACL: "private", StorageClass: "STANDARD", ChunkSize: 5 << 20,
		CAFile: fileWith(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
	}
}

func fileWith(t *testing.T, content []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func open(t *testing.T, cfg config.S3) *Driver {
	t.Helper()
	d, err := New(t.Context(), cfg, func(context.Context) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	http.Error(w, fmt.Sprintf("<Error><Code>%s</Code><Message>%s</Message></Error>", code, message), status)
}

func TestOnlyAnACLThatIsNotTheDefaultIsSent(t *testing.T) {
	for acl, want := range map[string]string{"private": "[]", "bucket-owner-full-control": "[bucket-owner-full-control]"} {
		cfg := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if got := fmt.Sprint(r.Header.Values("X-Amz-Acl")); got != want {
				refuse(w, http.StatusBadRequest, "AccessControlListNotSupported", got)
			}
		})
		cfg.ObjectACL = acl
		if err := open(t, cfg).PutContent(t.Context(), "/file", nil); err != nil {
			t.Errorf("%s: %v", acl, err)
		}
	}
}

func TestAResumedUploadKeepsItsKMSKey(t *testing.T) {
	var key atomic.Value
	cfg := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case r.Method == http.MethodPost && query.Has("uploads"):
			key.Store(r.Header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id"))
			fmt.Fprint(w, "<Result><UploadId>2</UploadId></Result>")
		case query.Has("uploads"):
			fmt.Fprint(w, "<Result><Upload><Key>file</Key><UploadId>1</UploadId></Upload></Result>")
		default:
			fmt.Fprint(w, "<Result><IsTruncated>false</IsTruncated><Part><PartNumber>1</PartNumber><Size>1</Size></Part></Result>")
		}
	})
	cfg.Encrypt, cfg.KeyID = true, "alias/atoll"
	w, err := open(t, cfg).Writer(t.Context(), "/file", true)
	if err == nil {
		_, err = w.Write([]byte("more"))
	}
	if err != nil || key.Load() != cfg.KeyID {
		t.Errorf("the new upload names the key %q (%v)", key.Load(), err)
	}
}

func TestTheSDKsVariableNamesTheCA(t *testing.T) {
	cfg := serve(t, func(http.ResponseWriter, *http.Request) {})
	t.Setenv("AWS_CA_BUNDLE", cfg.CAFile)
	cfg.CAFile = ""
	if err := open(t, cfg).PutContent(t.Context(), "/file", nil); err != nil {
		t.Error(err)
	}
}

func TestAPodsTokenIsTradedForKeysBehindAPrivateCA(t *testing.T) {
	cfg := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch token := r.PostFormValue("WebIdentityToken"); {
		case token == "trusted":
			fmt.Fprint(w, `<Response><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>role</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>
				<SessionToken>session</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleWithWebIdentityResult></Response>`)
		case token != "":
			http.Error(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>Not authorized</Message></Error></ErrorResponse>", http.StatusForbidden)
		case r.Header.Get("X-Amz-Security-Token") != "session":
			refuse(w, http.StatusForbidden, "InvalidAccessKeyId", "")
		}
	})
	cfg.AccessKey, cfg.SecretKey = config.Secret{}, config.Secret{}
	t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/atoll")
	for token, want := range map[string]string{"trusted": "<nil>", "unknown": "(AccessDenied: Not authorized); check AWS_ROLE_ARN"} {
		t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", fileWith(t, []byte(token)))
		if err := open(t, cfg).PutContent(t.Context(), "/file", nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("the %s token gives %v, want %s", token, err, want)
		}
	}
}

// It only works the address out, and sends nothing.
func TestOnAWSRolesAreAssumedAtTheRegionsTokenService(t *testing.T) {
	cfg := serve(t, nil)
	const regional = "https://sts.eu-west-1.amazonaws.com"
	for endpoint, want := range map[string]string{
		"":                           regional,
		"s3.eu-west-1.amazonaws.com": regional,
		"https://bucket.vpce-1a2b.s3.eu-west-1.vpce.amazonaws.com": regional,
		"s3.example:9000": "https://s3.example:9000",
	} {
		cfg.RegionEndpoint = endpoint
		if got := sts.New(session.Must(session.NewSession(tokenServices(cfg)))).Endpoint; got != want {
			t.Errorf("with the store at %q it is %s, want %s", endpoint, got, want)
		}
	}
}

func TestAWSsRefusalsAreNoAbsenceAndNameTheirRemedy(t *testing.T) {
	for _, tt := range []struct {
		status     int
		code, want string
	}{
		{http.StatusForbidden, "AccessDenied", "lets them list it"},
		{http.StatusMovedPermanently, "PermanentRedirect", "'us-west-2' region; set storage.s3.region"},
		{http.StatusBadRequest, "AuthorizationHeaderMalformed", "set storage.s3.region"},
		{http.StatusBadRequest, "SlowDown", "fewer requests"}, // under its true 503 the SDK would pause for seconds
	} {
		d := open(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", "us-west-2")
			refuse(w, tt.status, tt.code, "no")
		}))
		if _, err := d.Stat(t.Context(), "/file"); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s gives %v, want %s", tt.code, err, tt.want)
		}
	}
}

func TestASlowDownIsWaitedOut(t *testing.T) {
	var asked atomic.Int64
	d := open(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) == 1 {
			refuse(w, http.StatusServiceUnavailable, "SlowDown", "Please reduce your request rate.")
		}
	}))
	if err := d.PutContent(t.Context(), "/file", []byte("content")); err != nil || asked.Load() != 2 {
		t.Errorf("%v, after %d requests", err, asked.Load())
	}
}
