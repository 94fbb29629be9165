package auth_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"golang.org/x/crypto/bcrypt"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/auth"
)

func ExampleGuard() {
	dir := must(os.MkdirTemp("", "atoll"))
	defer os.RemoveAll(dir)
	hash := must(bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost))
	cfg := must(config.Load(""))
	cfg.Auth = &config.Auth{AnonymousPull: true, Users: map[string]config.User{"ci": {Hash: string(hash), Push: true}}}

	registry := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	guarded := must(auth.Guard(registry, cfg, auth.Options{KeyFile: filepath.Join(dir, "token.key")}))

	status := func(method, user, password string) int {
		w, r := httptest.NewRecorder(), httptest.NewRequest(method, "/v2/team/app/manifests/1", nil)
		r.SetBasicAuth(user, password)
		guarded.ServeHTTP(w, r)
		return w.Code
	}
	fmt.Println("anyone pulls:", status(http.MethodGet, "", ""))
	fmt.Println("anyone pushes:", status(http.MethodPut, "", ""))
	fmt.Println("ci pushes:", status(http.MethodPut, "ci", "secret"))
	// Output:
	// anyone pulls: 200
	// anyone pushes: 401
	// ci pushes: 200
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
