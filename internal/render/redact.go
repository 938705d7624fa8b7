package render

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/redact"
)

// hide redacts every message of a tree.
func hide(s *redact.Secrets, top *Composite) {
	redactError := func(err error) error {
		if err == nil || s.Redact(err.Error()) == err.Error() {
			return err
		}
		return errors.New(s.Redact(err.Error()))
	}
	for _, c := range top.Composites() {
		c.Err, c.Unpublished, c.secrets = redactError(c.Err), redactError(c.Unpublished), s
		for i := range c.Results {
			c.Results[i].Message = s.Redact(c.Results[i].Message)
		}
		for name, reason := range c.Withheld {
			c.Withheld[name] = s.Redact(reason)
		}
		if e := c.Explanation; e != nil {
			for i := range e.Skipped {
				e.Skipped[i].Reason = s.Redact(e.Skipped[i].Reason)
			}
		}
		for _, r := range slices.Concat(c.Resources, c.Pruned) {
			r.Err, r.Waiting = redactError(r.Err), s.Redact(r.Waiting)
		}
	}
}
