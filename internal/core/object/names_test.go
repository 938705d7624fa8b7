package object

import (
	"math/rand/v2"
	"strings"
	"testing"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
)

func TestDerivedNameFitsItsKind(t *testing.T) {
	const hash = "-0123456789ab"
	long := strings.Repeat("a", 50)
	for name, tc := range map[string]struct {
		object       string
		limits       NameLimits
		prefix, want string
	}{
		"dots where they may be": {object: `{apiVersion: v1, kind: ConfigMap}`, prefix: "7.a", want: "7.a" + hash},
		"capitals":               {object: `{apiVersion: v1, kind: ConfigMap}`, prefix: "My_App", want: "my-app" + hash},
		"no prefix":              {object: `{apiVersion: v1, kind: ConfigMap}`, want: "x" + hash},
		"Role":                   {object: `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role}`, prefix: "A:b", want: "A:b" + hash},
		"Service":                {object: `{apiVersion: v1, kind: Service}`, prefix: "7.a", want: "x7-a" + hash},
		"another group's":        {object: `{apiVersion: e.org/v1, kind: Service}`, prefix: "7.a", want: "7.a" + hash},
		"Namespace":              {object: `{apiVersion: v1, kind: Namespace}`, prefix: "7.a", want: "7-a" + hash},
		"StatefulSet":            {object: `{apiVersion: apps/v1, kind: StatefulSet}`, prefix: long, want: long[:39] + hash},
		"CronJob":                {object: `{apiVersion: batch/v1, kind: CronJob}`, prefix: long, want: long[:39] + hash},
		"Job":                    {object: `{apiVersion: batch/v1, kind: Job}`, prefix: long, want: long + hash},
		"indexed Job": {
			object: `{apiVersion: batch/v1, kind: Job, spec: {completionMode: Indexed, completions: 11}}`,
			prefix: long, want: long[:47] + hash,
		},
		"PriorityClass":     {object: `{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass}`, prefix: "system", want: "xsystem" + hash},
		"schema's length":   {object: `{}`, limits: NameLimits{MaxLength: 16}, prefix: "ab.cd", want: "ab" + hash},
		"very short":        {object: `{}`, limits: NameLimits{MaxLength: 8}, prefix: "abc", want: "a-012345"},
		"schema's pattern":  {object: `{}`, limits: NameLimits{Pattern: "^[a-z][a-z0-9]*$"}, prefix: "7.a", want: "x7a0123456789ab"},
		"no spelling suits": {object: `{}`, limits: NameLimits{Pattern: "^db-"}, prefix: "a", want: "a" + hash},
	} {
		t.Run(name, func(t *testing.T) {
			if got := FitName(tc.prefix+hash, decode(t, tc.object), tc.limits); got != tc.want {
				t.Errorf("the name is %s, want %s", got, tc.want)
			}
		})
	}
}

func TestAnyPrefixGivesAValidNameAndValidOnesStay(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for kind, valid := range map[string]apivalidation.ValidateNameFunc{
		"Service": apivalidation.NameIsDNS1035Label, "Namespace": apivalidation.NameIsDNSLabel,
		"Secret": apivalidation.NameIsDNSSubdomain,
	} {
		obj := map[string]any{"apiVersion": "v1", "kind": kind}
		for range 500 {
			prefix := ""
			for n := 1 + r.IntN(1<<r.IntN(8)); len(prefix) < n; {
				prefix += []string{"a", "b", "cd", "7", "-", ".", "_", "Z", "é"}[r.IntN(9)]
			}
			plain := ComposedName(prefix, "uid", "resource")
			name, generateName := FitName(plain, obj, NameLimits{}), nameRuleOf(obj, NameLimits{}).fitPrefix(prefix)
			if len(valid(name, false))+len(valid(generateName, true)) > 0 || !strings.HasSuffix(name, plain[len(plain)-12:]) {
				t.Fatalf("%s: prefix %q gives %q and %q", kind, prefix, name, generateName)
			}
			if len(valid(plain, false)) == 0 && name != plain || len(valid(prefix, true)) == 0 && generateName != prefix {
				t.Fatalf("%s: the valid prefix %q gives %q and %q", kind, prefix, name, generateName)
			}
		}
	}
}
