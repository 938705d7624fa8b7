package inventory

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/placeholder"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// holdPlaceholders fails each target whose update would put text such as
// <no value> into its object, unless the composite or its claim consents.
func (inv *Inventory) holdPlaceholders(targets []*Desired) error {
	for _, t := range targets {
		if t.Err != nil || t.Existing == nil {
			continue
		}
		fields := placeholder.Added(t.Intent, t.Existing.Object, inv.typedPlaceholders)
		if len(fields) == 0 {
			continue
		}
		claim, err := inv.Claim()
		if err != nil {
			return err
		}
		owner := "composite"
		if claim != nil {
			owner = "claim"
		}
		const key = object.AnnotationAllowMissingValue
		consents := object.Annotation(inv.Composite.Object, key) + "," + object.Annotation(claim, key)
		if consent := consentTo(t.Name, fields); !strings.Contains(consents, consent) {
			t.Err = errors.Errorf("the update is held, because it would write %s: "+
				"set the field that the Composition prints there, "+
				"or have the Composition give it a default or leave it out. To write it all the same, annotate the %s with %s=%s",
				describeFields(fields), owner, key, consent)
		}
	}
	return nil
}

// typedPlaceholders returns the texts of the composite and its Composition that
// only look like placeholders.
func (inv *Inventory) typedPlaceholders() []string {
	var composition step.Object
	if raw, err := json.Marshal(inv.Spec); err == nil {
		_ = json.Unmarshal(raw, &composition) // It has just been encoded.
	}
	// A Composition that has one by itself may well be comparing a value with it.
	typed := slices.DeleteFunc(placeholder.Lines(composition), placeholder.IsOnly)
	xr := inv.Composite.Object
	return append(typed, placeholder.Lines(step.Object{"spec": xr["spec"], "metadata": xr["metadata"]})...)
}

// consentTo names one update by its resource and its fields.
func consentTo(name string, fields []placeholder.Field) string {
	return text.Digest(fmt.Sprintf("%q %q", name, fields), 5)
}

func describeFields(fields []placeholder.Field) string {
	var parts []string
	for _, f := range fields {
		parts = append(parts, f.Text+" into "+f.Path)
	}
	return strings.Join(text.Abridge(parts, maxDetailed), ", ")
}
