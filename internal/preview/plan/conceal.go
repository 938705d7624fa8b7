package plan

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/preview/render"
)

// probe renders again with other Secrets and other UIDs, to learn which values
// must be masked and which cannot be known yet.
func (t *tree) probe(ctx context.Context, live, edited Object) {
	if t.before.top != nil && t.before.top.SawSecrets() {
		t.disguisedBefore = t.planner.before.outcome(ctx, live, render.ProbeSecrets)
	}
	if t.after.top != nil && t.after.top.SawSecrets() {
		t.disguisedAfter = t.planner.after.outcome(ctx, edited, render.ProbeSecrets)
	}
	var secrets []Object
	for _, e := range t.edits {
		if object.IsSecret(e.merged) {
			secrets = append(secrets, e.merged, e.live)
		}
	}
	for _, o := range []*outcome{t.before, t.after} {
		if o.top != nil {
			o.top.Conceal(secrets...)
		}
	}
	if slices.ContainsFunc(t.changes, func(c *change) bool { return c.action == Create }) {
		t.otherIdentity = t.planner.after.outcome(ctx, edited, render.ProbeIdentity)
		t.noteAwaitedPatches()
	}
}

// noteAwaitedPatches marks the patches that find nothing in a status, in the
// composites that gain a resource whose provider has yet to report.
func (t *tree) noteAwaitedPatches() {
	for _, n := range t.otherIdentity.nodes {
		awaits := func(c *change) bool {
			return c.action == Create && c.will.owner != nil && !c.isLater() && strings.HasPrefix(c.path, n.prefix) &&
				c.ref.APIVersion != "v1" && !c.will.composes
		}
		if !n.renders() || n.composite.Explanation == nil || !slices.ContainsFunc(t.changes, awaits) {
			continue
		}
		for _, skip := range n.composite.Explanation.Skipped {
			if text := skip.Origin.String() + ": " + skip.Reason; skip.Subject == step.OfResource(skip.Subject.Name) &&
				strings.Contains(text, "status.") {
				t.add(change{action: Unknown, path: n.prefix + skip.Subject.Name, message: "a patch waits for a status: " + text})
			}
		}
	}
}

// dependent returns the fields of a node that come out differently in a probe.
func dependent(n *node, probe *outcome) leaves {
	if n == nil || probe == nil {
		return nil
	}
	var other leaves
	if twin := probe.byPath[n.path]; twin != nil && twin.err == nil {
		other = n.flatten(twin.object)
	}
	out := leaves{}
	for path, value := range n.flatten(n.object) {
		if path != "apiVersion" && !fieldset.Equal(value, other[path]) {
			out[path] = value
		}
	}
	return out
}

// A shown change holds nothing secret, and no guess.
type shown struct {
	*change
	object  kube.Ref
	message string
	fields  []Field
	// asRendered is its key before any dry run.
	asRendered string
}

func (c *change) show() shown {
	t := c.tree
	s := shown{change: c, object: kube.Ref(c.ref)}
	if c.will != nil && t.otherIdentity != nil {
		if twin := t.otherIdentity.byPath[c.path]; twin == nil || twin.ref.Name != c.ref.Name {
			s.object.Name = ""
		}
	}
	secrets := []leaves{dependent(c.was, t.disguisedBefore), dependent(c.will, t.disguisedAfter)}
	if c.will != nil && c.will.forecast &&
		cmp.Or(secrets[1]["metadata.name"], secrets[1]["metadata.namespace"]) != nil {
		s.object.Namespace, s.object.Name = "", ""
	}
	unknown := dependent(c.will, t.otherIdentity)
	for _, f := range c.fields {
		if f.New != nil && unknown[f.Path] != nil || isRandom(f.New) {
			f.New, f.Unknown = nil, true
		}
		if isRandom(f.Old) && c.live != nil {
			f.Old = c.will.flatten(c.live)[f.Path]
		}
		s.fields = append(s.fields, c.mask(f, secrets))
	}
	s.message = c.maskMessage(secrets)
	return s
}

func isRandom(value any) bool {
	return value == render.Random || value == base64.StdEncoding.EncodeToString([]byte(render.Random))
}

func (t *tree) redact(text string) string { return t.before.redact(t.after.redact(text)) }

func (c *change) mask(f Field, secrets []leaves) Field {
	whole := c.ref.APIVersion == "v1" && c.ref.Kind == "Secret" &&
		(strings.HasPrefix(f.Path, "data") || strings.HasPrefix(f.Path, "stringData"))
	for _, l := range secrets {
		for path, value := range l {
			// The server may put a list's items in another order.
			moved := strings.Contains(path, "[") && (fieldset.Equal(value, f.Old) || fieldset.Equal(value, f.New))
			whole = whole || path == f.Path || moved
		}
	}
	hide := func(value any) any {
		if value == nil {
			return nil
		}
		text := fmt.Sprint(value)
		switch redacted := c.tree.redact(text); {
		case whole:
			f.Secret = true
			return Masked
		case redacted != text:
			f.Secret = true
			return redacted
		}
		return value
	}
	was, will := hide(f.Old), hide(f.New)
	f.Path, f.Old, f.New = c.tree.redact(f.Path), was, will
	return f
}

// maskMessage also hides what a step or the server quotes of a transformed secret.
func (c *change) maskMessage(secrets []leaves) string {
	message := c.tree.redact(c.message)
	if message == "" {
		return ""
	}
	if refusal, ok := strings.CutPrefix(message, refused); ok && c.will != nil && c.will.failure() == nil {
		message = refused + cmp.Or(c.will.owner, c.will).composite.Refusal(refusal, c.live)
	}
	for _, l := range secrets {
		for _, path := range slices.Sorted(maps.Keys(l)) {
			if value := fmt.Sprint(l[path]); value != "" {
				quoted := strconv.Quote(value)
				message = text.ReplaceWord(text.ReplaceWord(message, value, Masked), quoted[1:len(quoted)-1], Masked)
			}
		}
	}
	probe := c.tree.disguisedAfter
	if probe == nil || !c.isWithheld() && (c.will == nil || c.action != Warn && c.will.failure() == nil) {
		return message
	}
	// A word that the same message lacks with other Secrets comes from one.
	other := strings.Fields(c.messageIn(probe))
	if len(other) == 0 {
		return "its message depends on a Secret's value, and is not shown"
	}
	other = append(other, strings.Fields(alreadyFails+later)...)
	words := strings.Fields(message)
	for i, word := range words {
		if !slices.Contains(other, word) {
			words[i] = Masked
		}
	}
	return strings.Join(words, " ")
}

func (c *change) isWithheld() bool { return c.action == Unknown && c.owner != nil || c.isLater() }

func (c *change) isLater() bool { return c.action == Create && c.will.forecast }

// messageIn returns what a probe says in place of the change's message, if anything.
func (c *change) messageIn(probe *outcome) string {
	if c.isWithheld() {
		owner, name := probe.byPath[c.owner.path], strings.TrimPrefix(c.path, c.owner.prefix)
		if owner == nil || owner.composite == nil || owner.composite.Withheld[name] == "" {
			return ""
		}
		return withheld + owner.composite.Withheld[name]
	}
	switch twin := probe.byPath[c.path]; {
	case twin.failure() != nil:
		return twin.failure().Error()
	case twin != nil && twin.composite != nil && c.action == Warn:
		return strings.Join(twin.composite.Warnings(), " ")
	}
	return ""
}
