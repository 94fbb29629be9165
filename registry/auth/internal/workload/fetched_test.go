package workload

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/atoll/atoll/config"
)

const answerTime = 100 * time.Millisecond

// remote is an issuer in virtual time, and a verifier of its tokens.
type remote struct {
	*Verifier
	t *testing.T

	mu      sync.Mutex
	signers []signer // with none, it hangs
	fetches int
}

func withRemote(t *testing.T, test func(t *testing.T, r *remote)) {
	synctest.Test(t, func(t *testing.T) {
		r := &remote{t: t, signers: []signer{"a"}, Verifier: verifierOf(config.Issuer{Name: "ci", URL: issuerURL, Audience: "atoll"})}
		r.entries[0].source = newFetchedKeys(r.fetch, discard)
		test(t, r)
		time.Sleep(fetchTimeout) // a fetch may be under way
	})
}

func (r *remote) fetch(ctx context.Context) ([]config.IssuerKey, error) {
	r.mu.Lock()
	r.fetches++
	keys := keysOf(r.signers...)
	r.mu.Unlock()
	if keys == nil {
		<-ctx.Done()
		return nil, errors.New("no answer")
	}
	time.Sleep(answerTime)
	return keys, nil
}

func (r *remote) publish(signers ...signer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.signers = signers
}

func (r *remote) hang() { r.publish() }

func (r *remote) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.fetches
}

func (r *remote) expectAfter(wait time.Duration, token, want string) {
	r.t.Helper()
	start := time.Now()
	expect(r.t, r.Verifier, token, want)
	if took := time.Since(start); took != wait {
		r.t.Errorf("%q took %s, want %s", want, took, wait)
	}
}

func TestKeysAreFetchedOnceForAllWhoWait(t *testing.T) {
	withRemote(t, func(t *testing.T, r *remote) {
		time.Sleep(time.Hour)
		leaving, leave := context.WithCancel(t.Context())
		leave()
		if _, err := r.Verify(leaving, signer("a").sign(nil)); err == nil {
			t.Error("a token was taken before its keys came")
		}
		var logins sync.WaitGroup
		for range 20 {
			logins.Go(func() { r.expectAfter(answerTime, signer("a").sign(nil), user) })
		}
		logins.Wait()
		time.Sleep(freshFor - time.Second)
		r.expectAfter(0, signer("a").sign(nil), user)
		if r.count() != 1 {
			t.Errorf("%d fetches", r.count())
		}
	})
}

func TestANewKeyWorksAtOnceAndAWithdrawnOneEnds(t *testing.T) {
	withRemote(t, func(_ *testing.T, r *remote) {
		old, next := signer("a").sign(nil), signer("b").sign(nil)
		r.expectAfter(answerTime, old, user)
		r.publish("a", "b")
		r.expectAfter(answerTime, next, user)
		r.expectAfter(0, old, user)
		r.publish("b")
		time.Sleep(freshFor)
		expect(r.t, r.Verifier, old, "no key that Atoll has")
		r.expectAfter(0, next, user)
	})
}

func TestUnknownKeysCauseFewFetchesAndHoldUpNoKnownOne(t *testing.T) {
	withRemote(t, func(t *testing.T, r *remote) {
		good := signer("a").sign(nil)
		r.expectAfter(answerTime, good, user)
		start := time.Now()
		for i := range 120 {
			expect(t, r.Verifier, signer(fmt.Sprint(i)).sign(nil), "no key that Atoll has")
			r.expectAfter(0, good, user)
			time.Sleep(time.Second / 2)
		}
		if most := fetchBurst + int(time.Since(start)/fetchGap); r.count() > most {
			t.Errorf("%d fetches, want at most %d", r.count(), most)
		}
		r.publish("b")
		time.Sleep(fetchGap)
		r.expectAfter(answerTime, signer("b").sign(nil), user)
	})
}

func TestTheLastGoodKeysServeForADayWhileTheIssuerHangs(t *testing.T) {
	withRemote(t, func(_ *testing.T, r *remote) {
		token := signer("a").sign(nil)
		r.expectAfter(answerTime, token, user)
		r.hang()
		time.Sleep(freshFor)
		r.expectAfter(staleWait, token, user)
		for range 100 {
			r.expectAfter(0, token, user)
			time.Sleep(7 * time.Second)
		}
		time.Sleep(fetchTimeout)
		r.expectAfter(fetchTimeout, signer("b").sign(nil), "cannot fetch its issuer's keys")
		time.Sleep(usableFor)
		r.expectAfter(fetchTimeout, token, "cannot fetch its issuer's keys")
		r.publish("a")
		r.expectAfter(answerTime, token, user)
	})
}

func TestKeysOutlastAConfigOnlyIfTheyComeFromTheSamePlace(t *testing.T) {
	var cache KeyCache
	first := config.Issuer{Name: "a", URL: issuerURL, Audience: "one"}
	second := config.Issuer{Name: "b", URL: issuerURL, Audience: "two"}
	elsewhere := config.Issuer{Name: "c", URL: issuerURL, Audience: "three", KeysURL: "https://other.example"}
	before := cache.sourcesFor([]config.Issuer{first, second, elsewhere}, discard)
	if before[0] != before[1] || before[0] == before[2] {
		t.Error("only the first two should share their keys")
	}
	if cache.sourcesFor([]config.Issuer{second}, discard)[0] != before[0] {
		t.Error("the keys were lost")
	}
	if cache.sourcesFor([]config.Issuer{elsewhere}, discard)[0] == before[2] {
		t.Error("the keys of a removed entry were kept")
	}
}
