package console

import (
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/tenon-dev/tenon/internal/console/form"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// funcs are the functions that templates can call.
func funcs() template.FuncMap {
	return template.FuncMap{
		"icon": icon, "badge": badge, "ago": ago, "count": text.Count[int], "join": strings.Join,
		"sentence": form.Sentence, "link": link, "diffLines": diffLines,
		"empty": func(icon, title, text string) emptyState { return emptyState{icon, title, text} },
	}
}

// icon returns one of the symbols in templates/parts/icons.html.
func icon(name string) template.HTML {
	return markup(`<svg class="icon" aria-hidden="true"><use href="#i-%s"></use></svg>`, name)
}

// A tone is how a state looks. Each has a colour and an icon of its own.
type tone string

const (
	toneOK      tone = "ok"
	toneWait    tone = "wait"
	toneWarn    tone = "warn"
	toneBad     tone = "bad"
	toneNeutral tone = "neutral"
)

var toneIcons = map[tone]string{
	toneOK: "check", toneWait: "clock", toneWarn: "alert", toneBad: "cross", toneNeutral: "dash",
}

// badge shows a state as an icon and a word.
func badge(t tone, word any) template.HTML {
	return markup(`<span class="badge %s">`, t) + icon(toneIcons[t]) + markup(`%s</span>`, word)
}

// ago shows how long ago a time was.
func ago(t time.Time) template.HTML {
	if t.IsZero() {
		return ""
	}
	stamp, age := t.UTC().Format(time.RFC3339), "just now"
	if since := time.Since(t); since >= time.Minute {
		age = duration.ShortHumanDuration(since) + " ago"
	}
	return markup(`<time datetime="%s" title="%s">%s</time>`, stamp, stamp, age)
}

// markup fills HTML with escaped text.
func markup(format string, texts ...any) template.HTML {
	escaped := make([]any, len(texts))
	for i, t := range texts {
		escaped[i] = template.HTMLEscapeString(fmt.Sprint(t))
	}
	return template.HTML(fmt.Sprintf(format, escaped...))
}

// link adds a query to a path, from names and values in turn. It leaves out empty values.
func link(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// claimPath returns the page of a claim, a namespaced composite or an Instance.
func claimPath(apiVersion, kind, namespace, name string) string {
	group, _, _ := strings.Cut(apiVersion, "/")
	return "/claims/" + url.PathEscape(group) + "/" + url.PathEscape(kind) + "/" + url.PathEscape(namespace) + "/" +
		url.PathEscape(name)
}

// A diffLine is a line for the template "diff". Its Class is "add", "remove", "change", "hunk" or empty.
type diffLine struct{ Class, Text string }

// diffLines classes the lines of a diff by their first characters.
func diffLines(diff string) []diffLine {
	classes := map[byte]string{'+': "add", '-': "remove", '~': "change", '@': "hunk"}
	var lines []diffLine
	for line := range strings.Lines(diff) {
		lines = append(lines, diffLine{classes[line[0]], strings.TrimSuffix(line, "\n")})
	}
	return lines
}
