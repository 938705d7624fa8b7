package patch

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// routes gives the patch types allowed in one place their meaning there.
type routes map[v1beta1.PatchType]route

type route struct {
	from, to Endpoint
	combines bool
}

var resourceRoutes = routes{
	v1beta1.PatchTypeFromCompositeFieldPath:   {OnComposite, OnResource, false},
	v1beta1.PatchTypeCombineFromComposite:     {OnComposite, OnResource, true},
	v1beta1.PatchTypeToCompositeFieldPath:     {OnResource, OnComposite, false},
	v1beta1.PatchTypeCombineToComposite:       {OnResource, OnComposite, true},
	v1beta1.PatchTypeFromEnvironmentFieldPath: {OnEnvironment, OnResource, false},
	v1beta1.PatchTypeCombineFromEnvironment:   {OnEnvironment, OnResource, true},
	v1beta1.PatchTypeToEnvironmentFieldPath:   {OnResource, OnEnvironment, false},
	v1beta1.PatchTypeCombineToEnvironment:     {OnResource, OnEnvironment, true},
}

var environmentRoutes = routes{
	v1beta1.PatchTypeFromCompositeFieldPath:   {OnComposite, OnEnvironment, false},
	v1beta1.PatchTypeCombineFromComposite:     {OnComposite, OnEnvironment, true},
	v1beta1.PatchTypeToEnvironmentFieldPath:   {OnComposite, OnEnvironment, false},
	v1beta1.PatchTypeCombineToEnvironment:     {OnComposite, OnEnvironment, true},
	v1beta1.PatchTypeToCompositeFieldPath:     {OnEnvironment, OnComposite, false},
	v1beta1.PatchTypeCombineToComposite:       {OnEnvironment, OnComposite, true},
	v1beta1.PatchTypeFromEnvironmentFieldPath: {OnEnvironment, OnComposite, false},
	v1beta1.PatchTypeCombineFromEnvironment:   {OnEnvironment, OnComposite, true},
}

var secretRoutes = routes{
	v1beta1.PatchTypeFromCompositeFieldPath: {OnComposite, OnResource, false},
	v1beta1.PatchTypeCombineFromComposite:   {OnComposite, OnResource, true},
}

func (r routes) String() string {
	var names []string
	for kind := range r {
		names = append(names, string(kind))
	}
	return strings.Join(text.Unique(names), ", ")
}

var mergePolicies = map[v1beta1.ToFieldPathPolicy]*mergePolicy{
	v1beta1.ToFieldPathPolicyReplace:                       nil,
	v1beta1.ToFieldPathPolicyMergeObjects:                  {Keep: true},
	v1beta1.ToFieldPathPolicyMergeObject:                   {Keep: true},
	v1beta1.ToFieldPathPolicyMergeObjectsAppendArrays:      {Keep: true, Append: true},
	v1beta1.ToFieldPathPolicyForceMergeObjects:             {},
	v1beta1.ToFieldPathPolicyForceMergeObjectsAppendArrays: {Append: true},
	v1beta1.ToFieldPathPolicyAppendArray:                   {Append: true},
}

func patchType(p *v1beta1.Patch) v1beta1.PatchType {
	return cmp.Or(p.Type,
		when(p.FromFieldPath == nil && p.Combine != nil, v1beta1.PatchTypeCombineFromComposite),
		when(p.FromFieldPath == nil && p.PatchSetName != nil, v1beta1.PatchTypePatchSet),
		v1beta1.PatchTypeFromCompositeFieldPath)
}

// patchSets compiles each set once. Of two with one name, the later wins.
func (c *compiler) patchSets(in *v1beta1.Resources, at *field.Path) {
	used := map[string]bool{}
	for _, t := range in.Resources {
		for i := range t.Patches {
			if patchType(&t.Patches[i]) == v1beta1.PatchTypePatchSet {
				used[deref(t.Patches[i].PatchSetName)] = true
			}
		}
	}
	c.sets = map[string][]patch{}
	for i, set := range slices.Backward(in.PatchSets) {
		if _, ok := c.sets[set.Name]; ok {
			c.Warnf(at.Index(i).Child("name"), "a later set is also named %q and replaces this one; rename one of them",
				set.Name)
			continue
		}
		inner := &compiler{Report: &step.Report{Lenient: c.Lenient}, dialect: c.dialect}
		c.sets[set.Name] = inner.patches(set.Patches, resourceRoutes, at.Index(i).Child("patches"))
		c.addReport(inner.Report, !used[set.Name])
	}
}

// patches compiles a list that cannot include patch sets.
func (c *compiler) patches(list []v1beta1.Patch, allowed routes, at *field.Path) []patch {
	out := make([]patch, len(list))
	for i := range list {
		out[i] = c.patch(&list[i], allowed, at.Index(i))
		out[i].index = i
	}
	return out
}

// templatePatches compiles a template's list, with its patch sets written out.
func (c *compiler) templatePatches(list []v1beta1.Patch, at *field.Path) []patch {
	var out []patch
	for i := 0; i < len(list) && c.total <= maxPatches; i++ {
		var set string
		var next []patch
		if patchType(&list[i]) == v1beta1.PatchTypePatchSet {
			set = deref(list[i].PatchSetName)
			next = c.include(set, at.Index(i).Child("patchSetName"))
		} else {
			next = []patch{c.patch(&list[i], resourceRoutes, at.Index(i))}
		}
		for j, p := range next {
			p.index, p.set, p.indexInSet = i, set, j
			out = append(out, p)
		}
		if c.total += len(next); c.total > maxPatches {
			c.Errorf(at.Index(i),
				"is past the limit of %d patches in one step, counting those of patch sets; split the Composition", maxPatches)
		}
	}
	return out
}

func (c *compiler) include(name string, at *field.Path) []patch {
	if !c.require(name != "", at, v1beta1.PatchTypePatchSet) {
		return nil
	}
	set, ok := c.sets[name]
	if !ok {
		names := strings.Join(slices.Sorted(maps.Keys(c.sets)), ", ")
		c.Errorf(at, "there is no patch set %q: add it to patchSets%s",
			name, when(names != "", ", or use one of "+shorten(names)))
	}
	return set
}

func (c *compiler) patch(in *v1beta1.Patch, allowed routes, at *field.Path) patch {
	kind := patchType(in)
	r, ok := allowed[kind]
	if !ok {
		if kind == v1beta1.PatchTypePatchSet {
			c.Errorf(at.Child("type"), "only a resource can include a patch set: repeat its patches here")
		} else {
			c.unknown(at.Child("type"), kind, "one of "+allowed.String())
		}
		return patch{}
	}
	p := patch{at: at, from: r.from, to: r.to, floats: c.dialect == Function}
	if r.combines {
		c.combine(&p, in, kind, at)
	} else {
		p.sources = []Path{CompilePath(deref(in.FromFieldPath), at.Child("fromFieldPath"), c.Report)}
		p.target = p.sources[0]
	}
	c.target(&p, in, at)
	for i := range in.Transforms {
		p.transforms = append(p.transforms, c.transform(&in.Transforms[i], at.Child("transforms").Index(i)))
	}
	c.policy(&p, in, at.Child("policy"))
	return p
}

func (c *compiler) combine(p *patch, in *v1beta1.Patch, kind v1beta1.PatchType, at *field.Path) {
	c.require(deref(in.ToFieldPath) != "", at.Child("toFieldPath"), kind)
	at = at.Child("combine")
	if !c.require(in.Combine != nil, at, kind) {
		return
	}
	c.require(len(in.Combine.Variables) > 0, at.Child("variables"), kind)
	for i, v := range in.Combine.Variables {
		p.sources = append(p.sources,
			CompilePath(v.FromFieldPath, at.Child("variables").Index(i).Child("fromFieldPath"), c.Report))
	}
	if s := in.Combine.Strategy; s != "" && s != v1beta1.CombineStrategyString {
		c.unknown(at.Child("strategy"), s, "string")
	}
	if c.require(in.Combine.String != nil, at.Child("string", "fmt"), kind) {
		p.combine = c.format(in.Combine.String.Format, at.Child("string", "fmt"))
	}
}

func (c *compiler) target(p *patch, in *v1beta1.Patch, at *field.Path) {
	if to := deref(in.ToFieldPath); to != "" {
		at = at.Child("toFieldPath")
		if p.target, p.badTarget = ParsePath(to); p.badTarget != nil {
			c.warnFailsWhenSet(at, p.badTarget)
		}
	} else {
		at = at.Child("fromFieldPath")
	}
	if err := p.target.checkIndexes(); err != nil {
		c.Errorf(at, "%v: patch the whole array instead", err)
	}
	p.discarded = c.dialect == Function && p.to == OnComposite && len(p.target.segments) > 0 && !p.target.under("status")
	if p.discarded {
		c.Warnf(at, "%s", discardedMessage)
	}
}

// policy ignores the other dialect's way to merge, as Crossplane does.
func (c *compiler) policy(p *patch, in *v1beta1.Patch, at *field.Path) {
	policy := deref(in.Policy)
	switch from := deref(policy.FromFieldPath); from {
	case v1beta1.FromFieldPathPolicyRequired:
		p.required = true
	case v1beta1.FromFieldPathPolicyOptional, "":
	default:
		c.unknown(at.Child("fromFieldPath"), from, "Optional or Required")
	}
	to, options := deref(policy.ToFieldPath), policy.MergeOptions
	if c.dialect == Legacy {
		if to != "" {
			c.Warnf(at.Child("toFieldPath"), "is ignored in mode Resources; use mergeOptions")
		}
		if options != nil {
			p.merge = &mergePolicy{Keep: deref(options.KeepMapValues), Append: deref(options.AppendSlice)}
			// Crossplane looks at the live object only for a target that is
			// written out, and keepMapValues would otherwise freeze values that
			// change under it.
			p.mergesLive = p.to == OnResource && in.ToFieldPath != nil && p.badTarget == nil
		}
		return
	}
	if options != nil {
		c.Unknownf(at.Child("mergeOptions"), "is unknown in a pipeline: set policy.toFieldPath instead")
	}
	var ok bool
	if p.merge, ok = mergePolicies[to]; !ok && to != "" {
		c.unknown(at.Child("toFieldPath"), to,
			"Replace, MergeObjects, MergeObjectsAppendArrays, ForceMergeObjects or ForceMergeObjectsAppendArrays")
	}
}

// Includes reports whether a patch stands for a patch set.
func Includes(p *v1beta1.Patch) bool { return patchType(p) == v1beta1.PatchTypePatchSet }

// Endpoints says what a patch of a resource, or else of the environment, reads
// and writes. Both are empty if its type is not allowed there.
func Endpoints(p *v1beta1.Patch, ofResource bool) (from, to Endpoint, combines bool) {
	r := environmentRoutes[patchType(p)]
	if ofResource {
		r = resourceRoutes[patchType(p)]
	}
	return r.from, r.to, r.combines
}
