package patch

import "github.com/tenon-dev/tenon/apis/patch/v1beta1"

// An Endpoint is an object that patches read or write.
type Endpoint = side

// The endpoints.
const (
	OnComposite   = composite
	OnResource    = composed
	OnEnvironment = environment
)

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

// StringTypeOf returns the type of a string transform, which may be left out.
func StringTypeOf(s *v1beta1.StringTransform) v1beta1.StringTransformType { return stringType(s) }
