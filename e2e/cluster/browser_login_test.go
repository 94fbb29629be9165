//go:build cluster

package cluster

import (
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/chromedp"

	. "github.com/atoll/atoll/e2e/harness"
)

// loginDialog answers the browser's dialog as a user, or with no user cancels it.
type loginDialog struct {
	user  atomic.Value
	shown atomic.Int64
}

func (b *browser) answerLogins() *loginDialog {
	dialog := &loginDialog{}
	dialog.user.Store("")
	paused := chromedp.Events(b.ctx, fetch.RequestPaused)
	challenges := chromedp.Events(b.ctx, fetch.AuthRequired)
	// A call fails if its page has gone meanwhile.
	go func() {
		for event, err := range paused {
			if err == nil {
				_, _ = chromedp.Call(b.ctx, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: event.RequestID})
			}
		}
	}()
	go func() {
		for event, err := range challenges {
			if err != nil {
				continue
			}
			dialog.shown.Add(1)
			answer := &fetch.AuthChallengeResponse{Response: fetch.AuthChallengeResponseResponseCancelAuth}
			if user := dialog.user.Load().(string); user != "" {
				answer = &fetch.AuthChallengeResponse{Response: fetch.AuthChallengeResponseResponseProvideCredentials, Username: user, Password: Password(user)}
			}
			_, _ = chromedp.Call(b.ctx, fetch.ContinueWithAuth, fetch.ContinueWithAuthParams{RequestID: event.RequestID, AuthChallengeResponse: answer})
		}
	}()
	b.must(chromedp.Call(b.ctx, fetch.Enable, fetch.EnableParams{HandleAuthRequests: new(true)}))
	return dialog
}

func loginFromStartToEnd(t *testing.T, s *browsedSite, b *browser) {
	b.open("/ui/charts")
	s.reload("auth: {htpasswd: users, anonymous: none, admin: [ops]}")
	dialog := b.answerLogins()
	b.open("/ui/charts/" + shopCharts + "gateway")
	b.await("main", "This page needs a login", "docker login", "auth.htpasswd")
	b.look("login")

	dialog.user.Store("ops")
	b.press("#login")
	b.await(".user", "ops")
	b.await("#commands", "ATOLL_PASSWORD to your login")
	b.await("#verdict", "Ready")
	b.look("chart-login")
	login := []string{"ATOLL_USERNAME=dev", "ATOLL_PASSWORD=" + Password("dev")}
	var sh *Client
	for _, helm := range Args("helm3 helm4") {
		sh = newTerminal(t, helm)
		sh.Env = append(sh.Env, login...)
		b.runCopied("#commands", 3, sh)
	}
	b.open("/ui/connect")
	b.runCopied("#setup figure:first-child", 1, sh)
	b.open("/ui/files")
	b.runCopied(".downloads", 1, sh)
	sh.Env = append(sh.Env, startDocker(t, "NO_PROXY="+browserHost).Env...)
	b.open("/ui/images/docker.io/library/nginx")
	b.runCopied("#commands", 2, sh)

	b.press(`nav a[href="/ui/audit"]`)
	b.await("main", "Audit log", "common:2.40.0", "team/app:latest", "by anonymous at 127.0.0.1")
	b.look("audit")
	b.open("/ui/audit?limit=8")
	b.await("main", "team/app:latest")
	b.press("[rel=next]")
	b.await(".pager a", "Newest")
	Lacks(t, b.eval("document.body.innerText"), "team/app:latest")

	dialog.user.Store("")
	before := dialog.shown.Load()
	b.press("#logout")
	b.await("main", "You are logged out")
	b.look("logout")
	if dialog.shown.Load() != before {
		t.Error("the logout asks for a login")
	}
	for _, path := range []string{"/", "/ui/charts/" + shopCharts + "gateway"} {
		b.open(path)
		b.await("main", "This page needs a login")
	}
	dialog.user.Store("dev")
	b.press("#login")
	b.await(".user", "dev")
	Lacks(t, b.eval("document.querySelector('nav').innerText"), "Audit")
	b.open("/ui/audit")
	b.await("main", "You may not see this page", "is no admin", "Log out")
}
