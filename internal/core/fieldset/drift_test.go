package fieldset

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

var (
	builtin  = Kind{}
	custom   = Kind{Custom: true}
	provided = Kind{Custom: true, Provided: true}
)

// ownership reads the other entries from a map by manager. An entry of null is one for the status.
func ownership(t *testing.T, kind Kind, own, others string) Ownership {
	t.Helper()
	var managers []Manager
	for name, fields := range decode(t, "{"+others+"}") {
		m, _ := fields.(map[string]any)
		managers = append(managers, Manager{Name: name, Status: fields == nil, Fields: m})
	}
	return Ownership{Own: decode(t, "{"+own+"}"), Kind: kind, Others: func() []Manager { return managers }}
}

func TestDriftFollowsOwnership(t *testing.T) {
	const (
		list, filled = `l: [{a: 1}]`, `l: [{a: 1, b: {}}]`
		tookList     = `x: {f:l: {}}`
		item         = `f:l: {'k:{"name":"a"}': {.: {}, f:name: {}}}`
	)
	for name, tc := range map[string]struct {
		kind                      Kind
		own, others, intent, live string
		intact                    bool
	}{
		"addition in an atomic list":     {builtin, ``, tookList, list, filled, false},
		"addition by its controller":     {builtin, ``, `x: {f:l: {}, f:status: {}}`, list, filled, false},
		"empty atomic list filled":       {builtin, ``, tookList, `l: []`, list, false},
		"null atomic list filled":        {builtin, ``, tookList, `l: null`, list, false},
		"empty atomic map filled":        {builtin, ``, `x: {f:m: {}}`, `m: {}`, `m: {a: 1}`, false},
		"hollow atomic map filled":       {builtin, ``, `x: {f:m: {}}`, `m: {k: {}}`, `m: {k: {a: 1}}`, false},
		"empty map removed":              {builtin, ``, ``, `m: {}`, ``, false},
		"atomic list in an item filled":  {builtin, item, `x: {f:l: {'k:{"name":"a"}': {f:args: {}}}}`, `l: [{name: a, args: []}]`, `l: [{name: a, args: [b]}]`, false},
		"member of an empty map":         {builtin, ``, `x: {f:m: {.: {}, f:a: {}}}`, `m: {}`, `m: {a: 1}`, true},
		"item of an empty keyed list":    {builtin, ``, `x: {` + item + `}`, `l: []`, `l: [{name: a}]`, true},
		"null scalar set":                {builtin, ``, `x: {f:a: {}}`, `a: null`, `a: 3`, true},
		"aggregated rules":               {builtin, ``, `clusterrole-aggregation-controller: {f:l: {}}`, `l: []`, list, true},
		"canonical value in atomic map":  {builtin, `f:m: {}`, ``, `m: {divisor: 1}`, `m: {divisor: "1"}`, true},
		"zero value dropped":             {builtin, `f:m: {}`, ``, `m: {name: ""}`, `m: {}`, true},
		"item dropped by admission":      {builtin, item, ``, `l: [{name: a}]`, ``, true},
		"atomic map changed in passing":  {custom, `f:m: {}`, ``, `m: {ttl: 1h, b: 1}`, `m: {ttl: 1h0m0s}`, true},
		"last member taken":              {custom, `f:m: {}`, `x: {f:m: {f:a: {}}}`, `m: {a: 1}`, `m: {a: 2}`, false},
		"last member removed":            {custom, `f:m: {}`, ``, `m: {a: 1}`, `m: {}`, false},
		"null for an empty map":          {custom, `f:m: {}`, ``, `m: {}`, `m: null`, false},
		"kind without a provider":        {custom, ``, tookList, list, filled, false},
		"controller without subresource": {custom, ``, `x: {f:l: {}, f:status: {}}`, list, filled, true},
		"provider's first write":         {provided, ``, tookList, list, filled, true},
		"provider with a finalizer":      {provided, ``, `x: {f:l: {}, f:metadata: {f:finalizers: {}}}, p: null`, list, filled, true},
		"reference resolver":             {provided, ``, `managed.crossplane.io/resolver: {f:l: {}}, p: null`, list, filled, true},
		"another than the provider":      {provided, ``, tookList + `, p: null`, list, filled, false},
		"kubectl":                        {provided, ``, `kubectl-edit: {f:l: {}}`, list, filled, false},
		"provider fills an empty list":   {provided, ``, tookList, `l: []`, list, true},
		"provider fills an atomic map":   {provided, ``, `x: {f:m: {}}`, `m: {a: 1}`, `m: {a: 1, b: 2}`, true},
		"provider fills the last member": {provided, `f:m: {}`, `x: {f:m: {f:l: {}}}`, `m: {` + list + `}`, `m: {` + filled + `}`, true},
		"another fills the last member":  {custom, `f:m: {}`, `x: {f:m: {f:l: {}}}`, `m: {` + list + `}`, `m: {` + filled + `}`, false},
		"provider drops an empty map":    {provided, ``, `p: null`, `m: {}`, ``, true},
		"provider changes an item":       {provided, ``, tookList, list, `l: [{a: 2, b: 1}]`, false},
		"provider adds an item":          {provided, ``, tookList, list, `l: [{a: 1}, {a: 2}]`, false},
	} {
		t.Run(name, func(t *testing.T) {
			o := ownership(t, tc.kind, tc.own, tc.others)
			if got := o.Intact(decode(t, "{"+tc.intent+"}"), decode(t, "{"+tc.live+"}")); got != tc.intact {
				t.Errorf("Intact = %v, want %v", got, tc.intact)
			}
		})
	}
}

func TestEmptiedMaps(t *testing.T) {
	const own = `f:m: {.: {}, f:a: {}}`
	for name, tc := range map[string]struct {
		kind                      Kind
		own, others, intent, live string
		want                      []string
	}{
		"emptied":            {custom, own, ``, `m: {}`, `m: {a: 1}`, []string{"/m"}},
		"nested":             {custom, `f:a/b: {` + own + `}`, ``, `a/b: {m: {}}`, `a/b: {m: {a: 1}}`, []string{"/a~1b/m"}},
		"in an item":         {custom, `f:l: {'k:{"id":2}': {` + own + `}}`, ``, `l: [{id: 2, m: {}}]`, `l: [{id: 1}, {id: 2, m: {a: 1}}]`, []string{"/l/1/m"}},
		"left to another":    {custom, own, `x: {f:m: {}}`, ``, `m: {a: 1}`, []string{"/m"}},
		"removed":            {custom, own, ``, ``, `m: {a: 1}`, nil},
		"other members":      {custom, own, ``, `m: {b: 1}`, `m: {a: 1}`, nil},
		"another's member":   {custom, own, `x: {f:m: {f:b: {}}}`, `m: {}`, `m: {a: 1, b: 2}`, nil},
		"shared member":      {custom, own, `x: {f:m: {f:a: {}}}`, `m: {}`, `m: {a: 1}`, nil},
		"atomic":             {custom, `f:m: {}`, ``, `m: {}`, `m: {a: 1}`, nil},
		"one of Kubernetes'": {builtin, own, ``, `m: {}`, `m: {a: 1}`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			live := func() map[string]any { return decode(t, "{"+tc.live+"}") }
			for _, m := range ownership(t, tc.kind, tc.own, tc.others).Emptied(decode(t, "{"+tc.intent+"}"), live) {
				got = append(got, m.Pointer)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestDryRunShowsEmptiedMapsAsEmpty(t *testing.T) {
	stored := decode(t, `{a: {m: null}, l: [{m: null}], asked: null, kept: {b: 1}}`)
	RestoreEmpty(decode(t, `{a: {m: {}}, l: [{m: {}}], asked: null, kept: {}, dropped: {}}`), stored)
	if diff := cmp.Diff(decode(t, `{a: {m: {}}, l: [{m: {}}], asked: null, kept: {b: 1}}`), stored); diff != "" {
		t.Error(diff)
	}
}
