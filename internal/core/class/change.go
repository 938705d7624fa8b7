package class

import (
	"fmt"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// Change describes how the choice differs from what a composite has recorded. It is the same for each composite that
// one edit of a class reaches, whatever its other class.
func (c Choice) Change(intent, composite map[string]any) deletion.Change {
	change := deletion.Change{Cause: deletion.Platform, Source: deletion.SourceClass}
	was, values := RecordOf(composite), object.Annotation(intent, object.AnnotationClassValues)
	claimClass, compositeClass := object.Label(intent, LabelClaimClass), object.Label(intent, LabelCompositeClass)
	if c.Composite == nil || was.Claim != claimClass || was.Composite != compositeClass {
		change.Detail = deletion.ChangeID(was.Claim, was.Composite, claimClass, compositeClass, values)
		return change
	}

	var edits []string
	ofComposite, ofClaim, _ := strings.Cut(values, " ")
	hadOfComposite, hadOfClaim, _ := strings.Cut(object.Annotation(composite, object.AnnotationClassValues), " ")
	if ofComposite != hadOfComposite {
		edits = append(edits, c.Composite.edit(), ofComposite)
	}
	if ofClaim != hadOfClaim && c.Claim != nil {
		edits = append(edits, c.Claim.edit(), ofClaim)
	}
	change.Detail, change.Unique = deletion.ChangeID(edits...), len(edits) > 0
	return change
}

// edit tells the class's last edit from every other, also from those of a class that has had its name.
func (c *Class) edit() string { return fmt.Sprint(c.UID, " ", c.Generation) }

func digestOf(values ...any) string {
	encoded, _ := object.AppendJSON(nil, values) // Values that came from JSON always encode.
	return text.Digest(encoded, 4)
}
