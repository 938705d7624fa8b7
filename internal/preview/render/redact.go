package render

import (
	"cmp"
	"slices"

	"github.com/tenon-dev/tenon/internal/core/redact"
)

// hide redacts every message of a tree.
func hide(all *redact.Secrets, top *Composite) {
	for _, c := range top.Composites() {
		// One that was refused at the outset has had no render.
		c.secrets, c.allSecrets = cmp.Or(c.secrets, &redact.Secrets{}), all
		said := func(message string) string { return all.WithoutValues(c.secrets.Redact(message)) }
		refusal := func(err error, stored Object) error {
			return redact.Error(err, func(message string) string { return c.Refusal(message, stored) })
		}
		c.Err, c.Unpublished = refusal(c.Err, nil), refusal(c.Unpublished, nil)
		for i := range c.Results {
			c.Results[i].Message = said(c.Results[i].Message)
		}
		for name, reason := range c.Withheld {
			c.Withheld[name] = said(reason)
		}
		if e := c.Explanation; e != nil {
			for i := range e.Skipped {
				e.Skipped[i].Reason = said(e.Skipped[i].Reason)
			}
		}
		for _, r := range slices.Concat(c.Resources, c.Pruned) {
			r.Err, r.Waiting = refusal(r.Err, r.Existing), said(r.Waiting)
		}
	}
}

// Refusal returns what the engine would tell of a server's refusal to write the
// composite or one of its resources. stored is that object as it exists, or nil.
func (c *Composite) Refusal(message string, stored Object) string {
	return c.allSecrets.WithoutValues(c.secrets.Refusal(message, stored))
}
