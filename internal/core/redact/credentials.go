package redact

import (
	"regexp"
	"strings"
)

// sensitive matches the name of a parameter that holds a credential.
const sensitive = `[\w.-]*(?:password|passwd|passphrase|pwd|secret|token|signature|credentials?|` +
	`(?:api|access|account|private|secret|auth|license|subscription)[_-]?key(?:_?id)?)`

var (
	// userinfo runs to the last @ of the word, as a password may hold one that is not escaped.
	userinfo = regexp.MustCompile(`(\^?[a-zA-Z][a-zA-Z0-9+.-]*:(?:\\?/){2})(\S*)@`)
	// driverUserinfo is that of a DSN without a scheme, as MySQL's and Oracle's drivers take it.
	driverUserinfo = regexp.MustCompile(`([\w.-]+:)\S+(@(?:tcp[46]?|unix)\()|(jdbc:oracle:\w+:[\w.-]+/)\S+(@)`)
	// queryParameter also has the names that mean a credential only in a query.
	queryParameter = regexp.MustCompile(`(?i)((?:[?&]|\\u0026)(?:` + sensitive +
		`|key|sig|pass|auth|code)=)[^&\s]*[^&\s"'):,.]`)
	// listParameter is one of a DSN whose parameters end in semicolons, and so may hold spaces.
	listParameter = regexp.MustCompile(`(?i)(;\s*` + sensitive + `\s*=\s*)(?:\{[^}]*\}|[^;\n]*(;))`)
	parameter     = regexp.MustCompile(`(?i)(\b` + sensitive + `=)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\S*[^\s"'):,.;])`)
)

// Credentials masks the passwords and tokens in the URLs and DSNs of a message.
// It needs no Secret to have been read.
func Credentials(message string) string {
	if strings.Contains(message, "@") {
		message = userinfo.ReplaceAllStringFunc(message, maskUserinfo)
		message = driverUserinfo.ReplaceAllString(message, "${1}${3}"+Mark+"${2}${4}")
	}
	if strings.Contains(message, "=") {
		message = queryParameter.ReplaceAllString(message, "${1}"+Mark)
		message = listParameter.ReplaceAllString(message, "${1}"+Mark+"${2}")
		message = parameter.ReplaceAllStringFunc(message, func(match string) string {
			name, value, _ := strings.Cut(match, "=")
			if strings.HasPrefix(value, Mark) {
				return match
			}
			return name + "=" + Mark
		})
	}
	return message
}

// maskUserinfo keeps the user's name if a password follows it. A name alone may be a token.
func maskUserinfo(match string) string {
	parts := userinfo.FindStringSubmatch(match)
	scheme, info := parts[1], parts[2]
	user, password, found := strings.Cut(info, ":")
	port, _, hasPath := strings.Cut(password, "/")
	switch {
	case scheme[0] == '^':
		return match // It is the pattern that a URL should match.
	case strings.Contains(user, "/"), hasPath && port != "" && strings.Trim(port, "0123456789") == "":
		return match // The @ is in the path, as before an image's digest.
	case found && password != "":
		return scheme + user + ":" + Mark + "@"
	}
	return scheme + Mark + "@"
}
