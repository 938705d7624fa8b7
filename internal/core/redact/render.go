package redact

import (
	"strings"

	"github.com/pkg/errors"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// A render holds the inputs and the result of a run of a Composition. It copies none of them, so a pass that
// writes no message pays nothing.
type render struct {
	composition *v1.CompositionSpec
	composite   step.Object
	observed    map[string]step.Object
	// lookedUp holds the objects that steps asked for and no composite made.
	lookedUp []step.Object
	// state is nil until the run has succeeded.
	state *step.State
}

func (r *render) unfinished() bool { return r.composite != nil && r.state == nil }

func (r *render) observes(obj step.Object) bool {
	name := object.Annotation(obj, object.AnnotationResourceName)
	return r.observed[name] != nil && object.RefTo(r.observed[name]) == object.RefTo(obj)
}

// Begin notes what a render starts from: the Composition if it is known, the
// composite or claim, and its existing resources by resource name.
func (s *Secrets) Begin(composition *v1.CompositionSpec, composite step.Object, observed map[string]step.Object) {
	s.render, s.sources = render{composition: composition, composite: composite, observed: observed}, nil
	s.Seen = s.Seen || object.MayHoldSecrets(composite)
	for _, obj := range observed {
		s.Note(obj)
	}
}

// NoteLookup notes an object that a step asked for.
func (s *Secrets) NoteLookup(obj step.Object) {
	s.Note(obj)
	if !object.IsSecret(obj) && object.Label(obj, object.LabelComposite) == "" {
		s.render.lookedUp, s.sources = append(s.render.lookedUp, obj), nil
	}
}

// Rendered notes the result of the render, and masks the steps' messages in it.
func (s *Secrets) Rendered(state *step.State) {
	s.render.state, s.sources = state, nil
	for _, r := range state.Resources {
		s.Note(r.Object)
	}
	for _, r := range state.Resources {
		r.Err, r.Reason = Error(r.Err, s.maskStepMessage), s.maskStepMessage(r.Reason)
	}
	for name, reason := range state.Withheld {
		state.Withheld[name] = s.maskStepMessage(reason)
	}
	for i := range state.Results {
		state.Results[i].Message = s.maskStepMessage(state.Results[i].Message)
	}
	s.maskConditions(state.Conditions)
}

// A templatedError holds a message that a template put together, as the argument
// of its function fail. The message's own words are therefore in the Composition.
type templatedError interface{ TemplatedText() string }

// Failed masks the error that ended the render, and the conditions that come with it.
func (s *Secrets) Failed(err error) error {
	if failure := (*step.Failure)(nil); errors.As(err, &failure) {
		s.maskConditions(failure.Conditions)
	}
	return Error(err, func(message string) string {
		var templated templatedError
		if s.Seen && errors.As(err, &templated) {
			if head, found := strings.CutSuffix(message, templated.TemplatedText()); found {
				return s.maskStepMessage(head) + Credentials(s.mask(templated.TemplatedText(), notPublic))
			}
		}
		return s.maskStepMessage(message)
	})
}

func (s *Secrets) maskConditions(conditions []step.Condition) {
	for i := range conditions {
		conditions[i].Message = s.maskStepMessage(conditions[i].Message)
	}
}

// maskStepMessage masks a message that a step wrote. A step sees every input, and may have transformed a
// secret value in any way.
func (s *Secrets) maskStepMessage(message string) string {
	if s.Seen {
		message = s.mask(withoutFieldValues(message), notProse)
	}
	return Credentials(s.WithoutValues(message))
}
