package fleet

import (
	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/breaking"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/consentctl"
)

// consentsOf returns the consents that an object's status asks for.
func consentsOf(o Object, obj map[string]any) []Consent {
	var consents []Consent
	held := object.ConditionOf(obj, object.TypeDeletionHeld)
	isHeld := held.Status == object.True && held.Reason == string(deletion.AwaitConsent)
	switch {
	case o.Health == Deleting:
	case o.Role.Composes():
		if isHeld {
			change, value := consentctl.DataLossIn(held.Message)
			consents = append(consents, consentOn(o.Ref, redact.Credentials(change), object.AnnotationAllowDataLoss, value))
		}
		if value := consentctl.MissingValueIn(o.Cause); value != "" {
			consents = append(consents, consentOn(o.Ref, "An update would write a missing value into a resource.",
				object.AnnotationAllowMissingValue, value))
		}
		if value := consentctl.ClassSwitchIn(o.Cause); value != "" && o.Role == kube.RoleClaim {
			consents = append(consents, consentOn(o.Ref, "A switch of class can replace its resources with empty ones.",
				class.AnnotationAllowChange, value))
		}
	case o.Role == kube.RoleComposition && isHeld:
		consents = append(consents, consentOn(o.Ref, "A change would delete or replace resources that may hold data.",
			object.AnnotationAllowDataLoss, consentctl.DataLossForAllIn(held.Message)))
	case o.Role == RoleDefinition, o.Role == RolePackage:
		if name, value := consentctl.BreakingChangeIn(o.Cause); value != "" {
			on, change := o.Ref, "A breaking change is held back."
			if xrd := v1.CompositeResourceDefinitionGVK; name != "" && o.Role == RolePackage {
				on = kube.Ref{APIVersion: xrd.GroupVersion().String(), Kind: xrd.Kind, Name: name}
				change = "A breaking change by " + o.String() + " is held back."
			}
			consents = append(consents, consentOn(on, change, breaking.AnnotationAllow, value))
		}
	}
	return consents
}

func consentOn(on kube.Ref, change, annotation, value string) Consent {
	c := Consent{On: on, Change: change, Annotation: annotation, Value: value}
	if value != "" {
		c.Command = deletion.AnnotateCommand(object.Ref(on), annotation, "'"+value+"'")
	}
	return c
}
