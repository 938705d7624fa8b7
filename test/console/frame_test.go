package console

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

func TestTheLinkLetsABrowserIn(t *testing.T) {
	b := asAdmin(t)
	b.see("nav", "Catalog", "Claims", "Fleet", "APIs", "Rollouts", "Consent", "Packages")
	if got := b.script(`() => location.href + document.cookie`); strings.Contains(got, "token") ||
		strings.Contains(got, "session") || strings.Contains(got, "/-/") {
		t.Errorf("the address or a script has a secret: %s", got)
	}
	b.visit("/nothing")
	b.see("main", "Not found")
	b.snap("not-found")

	stranger := open(t, b.base+"/?token=guessed")
	stranger.see("main", "Open the console's link first")
	stranger.snap("locked")
}

func TestAnotherPortLearnsNothing(t *testing.T) {
	var mu sync.Mutex
	var received []string
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		received = append(received, r.Header.Get("Cookie")+r.Referer())
		_, _ = io.WriteString(w, "<h1>Another server</h1>")
	}))
	defer other.Close()
	b := asAdmin(t)
	b.see("nav", "Catalog")
	for _, path := range []string{"/", "/claims", "/-/"} {
		b.script(`(address) => location.assign(address)`, other.URL+path)
		b.see("h1", "Another server")
		if got := b.script(`() => localStorage.length`); got != "0" {
			t.Errorf("its script reads %s stored values", got)
		}
		// Its link to the console is an address that users share.
		b.script(`(address) => location.assign(address)`, b.base+"/claims?namespace=default")
		b.see("#claims", "orders")
	}
	mu.Lock()
	defer mu.Unlock()
	for _, got := range received {
		if strings.Contains(got, "tenon") || strings.Contains(got, b.base) {
			t.Errorf("it has received %q", got)
		}
	}
}

func TestHistoryAndReloadKeepThePage(t *testing.T) {
	b := asAdmin(t)
	b.resize(1280, 300)
	b.visit("/claims/platform.example.org/Database/default/orders")
	b.script(`() => scrollTo(0, 100)`)
	b.script(`() => one('#edit').click()`)
	b.see("h1", "Edit")
	b.script(`() => history.back()`)
	b.see("#claim-head", "orders")
	b.script(`() => scrollY === 100 && !location.href.includes('/-/') || fail('it is scrolled to ' + scrollY)`)
	b.script(`() => { window.before = true; location.reload() }`)
	b.script(`() => window.before && fail('it has not reloaded')`)
	b.see("#claim-head", "orders")
}
