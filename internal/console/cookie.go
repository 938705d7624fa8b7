package console

import (
	"net/http"
	"net/url"
)

const cookiePrefix = "tenon-"

// setCookie sets a cookie until the browser closes, or removes it if the value is empty.
//
// A browser sends a host's cookies to all its ports, and other users of the machine can listen on those. So a cookie
// is only for the secret path, which they cannot make a browser ask for.
func (s *Server) setCookie(w http.ResponseWriter, name, value string) {
	// Strict would lock out someone who follows a link from a chat. A GET changes nothing.
	c := &http.Cookie{
		Name: cookiePrefix + name, Value: url.QueryEscape(value), Path: s.secretPath + "/",
		HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}
	if value == "" {
		c.MaxAge = -1
	}
	http.SetCookie(w, c)
}

func cookie(r *http.Request, name string) string {
	c, err := r.Cookie(cookiePrefix + name)
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(c.Value) // A malformed value counts as none.
	return value
}
