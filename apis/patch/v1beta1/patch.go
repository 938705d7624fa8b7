package v1beta1

// A PatchSet is a list of patches that several resources can include.
type PatchSet struct {
	// Name is what patchSetName refers to.
	Name string `json:"name"`

	// Patches run in order. They cannot include another set.
	// +optional
	Patches []Patch `json:"patches"`
}

// A PatchType says which object a patch reads and which it writes.
type PatchType string

// The kinds of patch.
const (
	PatchTypeFromCompositeFieldPath   PatchType = "FromCompositeFieldPath"
	PatchTypeToCompositeFieldPath     PatchType = "ToCompositeFieldPath"
	PatchTypeCombineFromComposite     PatchType = "CombineFromComposite"
	PatchTypeCombineToComposite       PatchType = "CombineToComposite"
	PatchTypeFromEnvironmentFieldPath PatchType = "FromEnvironmentFieldPath"
	PatchTypeToEnvironmentFieldPath   PatchType = "ToEnvironmentFieldPath"
	PatchTypeCombineFromEnvironment   PatchType = "CombineFromEnvironment"
	PatchTypeCombineToEnvironment     PatchType = "CombineToEnvironment"
	PatchTypePatchSet                 PatchType = "PatchSet"
)

// A Patch copies a value from one object to another.
type Patch struct {
	// Type is FromCompositeFieldPath (the default), ToCompositeFieldPath,
	// CombineFromComposite, CombineToComposite, FromEnvironmentFieldPath,
	// ToEnvironmentFieldPath, CombineFromEnvironment, CombineToEnvironment or
	// PatchSet.
	// +optional
	Type PatchType `json:"type,omitempty"`

	// FromFieldPath is the field to read, such as spec.ports[0] or
	// metadata.labels[example.org/team].
	// +optional
	FromFieldPath *string `json:"fromFieldPath,omitempty"`

	// Combine builds the value from several fields, in the Combine types.
	// +optional
	Combine *Combine `json:"combine,omitempty"`

	// ToFieldPath is the field to write. It defaults to fromFieldPath. [*]
	// stands for every existing element.
	// +optional
	ToFieldPath *string `json:"toFieldPath,omitempty"`

	// PatchSetName is the set that a patch of type PatchSet includes.
	// +optional
	PatchSetName *string `json:"patchSetName,omitempty"`

	// Transforms change the value, in order, before it is written.
	// +optional
	Transforms []Transform `json:"transforms,omitempty"`

	// Policy says what to do about a missing source and an occupied target.
	// +optional
	Policy *PatchPolicy `json:"policy,omitempty"`
}

// A FromFieldPathPolicy says whether a patch's source may be missing.
type FromFieldPathPolicy string

// The policies for a missing source.
const (
	FromFieldPathPolicyOptional FromFieldPathPolicy = "Optional"
	FromFieldPathPolicyRequired FromFieldPathPolicy = "Required"
)

// A ToFieldPathPolicy says how a value joins the one already at the target.
type ToFieldPathPolicy string

// The policies for an occupied target.
const (
	ToFieldPathPolicyReplace                       ToFieldPathPolicy = "Replace"
	ToFieldPathPolicyMergeObjects                  ToFieldPathPolicy = "MergeObjects"
	ToFieldPathPolicyMergeObjectsAppendArrays      ToFieldPathPolicy = "MergeObjectsAppendArrays"
	ToFieldPathPolicyForceMergeObjects             ToFieldPathPolicy = "ForceMergeObjects"
	ToFieldPathPolicyForceMergeObjectsAppendArrays ToFieldPathPolicy = "ForceMergeObjectsAppendArrays"

	// ToFieldPathPolicyMergeObject is an older name for MergeObjects.
	ToFieldPathPolicyMergeObject ToFieldPathPolicy = "MergeObject"
	// ToFieldPathPolicyAppendArray is an older name for
	// ForceMergeObjectsAppendArrays.
	ToFieldPathPolicyAppendArray ToFieldPathPolicy = "AppendArray"
)

// A PatchPolicy tunes one patch.
type PatchPolicy struct {
	// FromFieldPath is Optional (the default), which skips the patch while its
	// source is missing, or Required, which reports it.
	// +optional
	FromFieldPath *FromFieldPathPolicy `json:"fromFieldPath,omitempty"`

	// ToFieldPath is Replace (the default), MergeObjects,
	// MergeObjectsAppendArrays, ForceMergeObjects or
	// ForceMergeObjectsAppendArrays.
	// +optional
	ToFieldPath *ToFieldPathPolicy `json:"toFieldPath,omitempty"`

	// MergeOptions merges the value into the target, and into the live
	// resource's value there. It applies in mode Resources.
	// +optional
	MergeOptions *MergeOptions `json:"mergeOptions,omitempty"`
}

// MergeOptions say how to merge in mode Resources.
type MergeOptions struct {
	// KeepMapValues lets values that are already there win.
	// +optional
	KeepMapValues *bool `json:"keepMapValues,omitempty"`

	// AppendSlice adds to arrays instead of replacing them.
	// +optional
	AppendSlice *bool `json:"appendSlice,omitempty"`
}

// A CombineStrategy says how several values become one.
type CombineStrategy string

// CombineStrategyString formats the values as text.
const CombineStrategyString CombineStrategy = "string"

// Combine builds one value from several fields. If any of them is missing, so
// is the value.
type Combine struct {
	// Variables are the fields to read.
	// +optional
	Variables []CombineVariable `json:"variables"`

	// Strategy is "string".
	// +optional
	Strategy CombineStrategy `json:"strategy"`

	// String formats the variables.
	// +optional
	String *StringCombine `json:"string,omitempty"`
}

// A CombineVariable is one field to combine.
type CombineVariable struct {
	// FromFieldPath is the field to read.
	FromFieldPath string `json:"fromFieldPath"`
}

// StringCombine formats variables as text.
type StringCombine struct {
	// Format is a Go format string with one verb for each variable.
	Format string `json:"fmt"`
}
