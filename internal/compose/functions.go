package compose

import (
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

// Functions returns the spec.package of the Function object with the given
// name, if there is one. Nil means that there are none.
type Functions func(name string) (pkg string, ok bool)

// publishers are the organizations whose functions the built-ins stand in for.
var publishers = []string{"crossplane-contrib", "upbound"}

// resolve finds the built-in for a function. Look-alikes reuse well-known
// names, so a Function object's package counts for more than its name.
func (fns Functions) resolve(name string) (builtin, error) {
	if fns != nil {
		if pkg, ok := fns(name); ok {
			if b := builtinByPackage(pkg); b != nil {
				return b, nil
			}
			return nil, errors.Errorf("function %q runs the package %s, which is not built in: use one of %s", name, pkg, builtinNames())
		}
	}
	if b := builtinByName(name); b != nil {
		return b, nil
	}
	return nil, errors.Errorf("function %q is unknown: use one of %s", name, builtinNames())
}

func builtinByName(name string) builtin {
	for _, publisher := range publishers {
		if bare, ok := strings.CutPrefix(name, publisher+"-"); ok {
			return builtins[bare]
		}
	}
	return builtins[name]
}

// builtinByPackage accepts any registry, since many clusters use a mirror.
func builtinByPackage(pkg string) builtin {
	pkg, _, _ = strings.Cut(pkg, "@")
	parts := strings.Split(pkg, "/")
	if len(parts) < 2 || !slices.Contains(publishers, parts[len(parts)-2]) {
		return nil
	}
	name, _, _ := strings.Cut(parts[len(parts)-1], ":")
	return builtins[name]
}

func builtinNames() string { return strings.Join(slices.Sorted(maps.Keys(builtins)), ", ") }
