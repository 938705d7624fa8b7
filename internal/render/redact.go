package render

import (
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
		c.Err, c.secrets = redactError(c.Err), s
		for i := range c.Results {
			c.Results[i].Message = s.Redact(c.Results[i].Message)
		}
		for _, r := range c.Resources {
			r.Err, r.Waiting = redactError(r.Err), s.Redact(r.Waiting)
		}
	}
}
