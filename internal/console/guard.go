package console

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"path"
)

const (
	tokenParameter = "token"
	// maxBody bounds a form. The API server stores no object that needs more.
	maxBody = 4 << 20

	contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// guard lets through only the requests of a browser that has opened the link, made by the console's own pages
// or by following a link to one. Such a request has the token in a cookie, and its path starts with the secret path,
// which next does not see. Anyone may read the assets.
func (s *Server) guard(next http.Handler) http.Handler {
	assets, next := http.FileServerFS(files), http.StripPrefix(s.secretPath, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentSecurityPolicy)
		h.Set("Cache-Control", "no-store")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		// With no-referrer, a browser would send its own forms with the origin "null".
		h.Set("Referrer-Policy", "same-origin")
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)

		switch {
		case r.Host != "127.0.0.1:"+s.port && r.Host != "localhost:"+s.port:
			// Another site can point its own name at loopback.
			http.Error(w, "The console answers only at http://127.0.0.1:"+s.port+".", http.StatusMisdirectedRequest)
		case isForeign(r):
			http.Error(w, "The console takes no request from another site.", http.StatusForbidden)
		case r.Method == http.MethodGet && isSecret(r.URL.Query().Get(tokenParameter), s.token):
			s.setCookie(w, "session", s.token)
			http.Redirect(w, r, s.secretPath+withoutToken(r.URL), http.StatusSeeOther)
		case isAsset(r.URL.Path):
			assets.ServeHTTP(w, r)
		case s.hasSession(r):
			next.ServeHTTP(w, r)
		default:
			// If the browser has been let in, this page's script asks again under the secret path.
			s.write(w, http.StatusUnauthorized, "locked", "locked", frame{Stylesheets: stylesheets()})
		}
	})
}

// isForeign reports whether another origin made a request, other than by linking to a page. SameSite is not
// enough, since all ports of loopback are one site.
func isForeign(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin != "" || r.Method != http.MethodGet && r.Method != http.MethodHead {
		return origin != "http://"+r.Host
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && r.Header.Get("Sec-Fetch-Dest") != "document"
}

func isAsset(name string) bool { return path.Dir(path.Clean(name)) == "/assets" }

func (s *Server) hasSession(r *http.Request) bool {
	start := r.URL.Path[:min(len(r.URL.Path), len(s.secretPath)+1)]
	return isSecret(start, s.secretPath+"/") && isSecret(cookie(r, "session"), s.token)
}

func isSecret(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

// withoutToken returns the same page's path and query. The path is clean, so it cannot lead out of the secret path.
func withoutToken(u *url.URL) string {
	query := u.Query()
	query.Del(tokenParameter)
	return (&url.URL{Path: path.Clean("/" + u.Path), RawQuery: query.Encode()}).String()
}
