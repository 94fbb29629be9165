package mirror

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"
)

// Whoever has a copy of the data folder could try passwords against a plain hash of a render's
// values. So where those may come from a Secret, the hash has a key that is kept elsewhere.

// processKey becomes the key if there is none yet. Where it cannot be saved, the next process renders those charts again.
var processKey = sync.OnceValue(rand.Text)

// keyedHash returns a render's key in a form that the data folder tells nothing about.
func (a *Archives) keyedHash(key string) string {
	mac := hmac.New(sha256.New, []byte(a.hashKey()))
	mac.Write([]byte(key))
	return hex.EncodeToString(mac.Sum(nil))
}

func (a *Archives) hashKey() string {
	folder, err := os.UserCacheDir()
	file := filepath.Join(folder, "atoll", "render.key")
	if err != nil || isWithin(a.cfg.Data, file) {
		return processKey()
	}
	if key, _ := os.ReadFile(file); len(key) >= len(processKey()) { // any other is made anew
		return string(key)
	}
	if a.saves {
		// A failure only costs the next process some renders.
		_ = os.MkdirAll(filepath.Dir(file), 0o700)
		_ = renameio.WriteFile(file, []byte(processKey()), 0o600, renameio.WithTempDir(filepath.Dir(file)))
	}
	return processKey()
}

func isWithin(folder, file string) bool {
	folder, _ = filepath.Abs(folder)
	relative, err := filepath.Rel(folder, file)
	return err == nil && filepath.IsLocal(relative)
}
