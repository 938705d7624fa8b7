package console

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestGuard(t *testing.T) {
	const own, session = "http://127.0.0.1:8420", "tenon-session=right"
	large := strings.Repeat("a", maxBody+1)
	pages, err := parsePages()
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{port: "8420", token: "right", secretPath: "/-/S", pages: pages, namespace: "default"}
	guarded := s.guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := s.parse(r); err != nil {
			w.WriteHeader(statusOf(err))
		}
	}))
	for name, c := range map[string]struct {
		method, path, host, cookie, origin, site, dest, body string
		want                                                 int
		location                                             string
	}{
		"the link":             {path: "/claims?token=right&q=a", want: 303, location: "/-/S/claims?q=a"},
		"a link out":           {path: "//example.org/?token=right", want: 303, location: "/-/S/example.org"},
		"a link up":            {path: "/../a?token=right", want: 303, location: "/-/S/a"},
		"no secret path":       {cookie: session, path: "/claims", want: 401},
		"a wrong secret path":  {cookie: session, path: "/-/SS/claims", want: 401},
		"an asset":             {path: "/assets/console.js", want: 200},
		"under the assets":     {path: "/assets/a/b", want: 401},
		"out of the assets":    {path: "/assets/..", want: 401},
		"no token":             {want: 401},
		"a wrong token":        {path: "/?token=wrong", want: 401},
		"a wrong cookie":       {cookie: "tenon-session=wrong", want: 401},
		"a token in a POST":    {method: "POST", path: "/?token=right", origin: own, want: 401},
		"a page":               {cookie: session, want: 200},
		"localhost":            {cookie: session, host: "localhost:8420", want: 200},
		"another host":         {cookie: session, host: "example.org:8420", want: 421},
		"a shared link":        {cookie: session, site: "cross-site", dest: "document", want: 200},
		"another port's frame": {cookie: session, site: "same-site", dest: "iframe", want: 403},
		"another port's fetch": {cookie: session, origin: "http://127.0.0.1:8421", want: 403},
		"its own form":         {cookie: session, method: "POST", origin: own, want: 200},
		"another port's form":  {cookie: session, method: "POST", origin: "http://127.0.0.1:8421", want: 403},
		"a form of no origin":  {cookie: session, method: "POST", want: 403},
		"a large form":         {cookie: session, method: "POST", origin: own, body: large, want: 413},
		"no namespace's name":  {cookie: session, path: "/-/S/?namespace=../a", want: 400},
	} {
		t.Run(name, func(t *testing.T) {
			r := httptest.NewRequest(cmp.Or(c.method, "GET"), own+cmp.Or(c.path, "/-/S/"), strings.NewReader(c.body))
			r.Host = cmp.Or(c.host, r.Host)
			for header, value := range map[string]string{
				"Cookie": c.cookie, "Origin": c.origin, "Sec-Fetch-Site": c.site, "Sec-Fetch-Dest": c.dest,
				"Content-Type": "application/x-www-form-urlencoded",
			} {
				r.Header.Set(header, value)
			}
			w := httptest.NewRecorder()
			guarded.ServeHTTP(w, r)
			if w.Code != c.want || w.Header().Get("Location") != c.location {
				t.Errorf("got %d to %q, want %d to %q", w.Code, w.Header().Get("Location"), c.want, c.location)
			}
			wantCookie := ""
			if c.location != "" {
				wantCookie = session + "; Path=/-/S/; HttpOnly; SameSite=Lax"
			}
			if got := w.Header().Get("Set-Cookie"); got != wantCookie {
				t.Errorf("got the cookie %q, want %q", got, wantCookie)
			}
			policy := w.Header().Get("Content-Security-Policy")
			if !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") ||
				w.Header().Get("Cache-Control") != "no-store" {
				t.Errorf("the headers are %v", w.Header())
			}
		})
	}
}

// Whatever the link's path, the browser is sent to a page under the secret path, and without the token.
func FuzzLink(f *testing.F) {
	for _, seed := range []string{
		"/", "/claims?q=a&token=t", "//example.org", `/\example.org`, "/%2e%2e/a", "/a/../..?token",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		u, err := url.ParseRequestURI(target)
		if err != nil {
			return
		}
		location := "/-/S" + withoutToken(u)
		got, err := (&url.URL{Scheme: "http", Host: "console"}).Parse(location)
		if err != nil || got.Host != "console" || !strings.HasPrefix(got.Path, "/-/S/") || got.Query().Has(tokenParameter) {
			t.Errorf("%q leads to %q: %v", target, location, err)
		}
	})
}
