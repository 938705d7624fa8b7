package fleet

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-dev/tenon/internal/kube"
)

func TestCausesAreGivenOnce(t *testing.T) {
	for name, c := range map[string]struct {
		// messages are by the name of their claim.
		messages map[string]string
		want     []string
	}{
		"resources of other names and kinds": {
			map[string]string{
				"a": "Failing resources: db. db (Server a-5f2b): no credentials",
				"b": "Failing resources: disk, role. disk (Disk team/b-77): quota; role (Role b-11): no credentials",
			},
			[]string{"2 [Role Server] no credentials", "1 [Disk] quota"},
		},
		"nested composites": {
			map[string]string{
				"a": "Failing resources: db. db (XDb a-1): Unsynced resources: role. role (Role a-2): refused",
				"b": "Unsynced resources: x, y. x (Role b-1): refused; y (Role b-2): refused",
			},
			[]string{"2 [Role] refused"},
		},
		"names and IDs in a provider's words": {
			map[string]string{
				"orders": `Failing resources: db. db (Server orders-1a): cannot create "orders-1a" at 2027-01-01T10:00:00Z: ` +
					`request 0b1c6e1e-8f0a-4c52-9d0e-2f6f1b7a9c11, read tcp 10.0.0.1:5001->10.0.0.9:443`,
				"users": `Failing resources: db. db (Server users-2b): cannot create "users-2b" at 2027-01-01T10:00:07Z: ` +
					`request 7d9a3c52-11aa-4e0b-8c3d-5a6b7c8d9e0f, read tcp 10.0.0.1:5002->10.0.0.9:443`,
			},
			[]string{`2 [Server] cannot create "*" at *: request *, read tcp *->10.0.0.9:443`},
		},
		"the claim's name": {
			map[string]string{"orders": "Secret team/orders-conn exists", "users": "Secret team/users-conn exists"},
			[]string{"2 [] Secret *-conn exists"},
		},
		"a name that is a word of the message": {
			map[string]string{"a": "connection refused", "connection": "connection refused", "refused": "connection refused"},
			[]string{"3 [] connection refused"},
		},
		"one object keeps its names": {
			map[string]string{"a-1": "Secret team/a-1 exists"}, []string{"1 [] Secret team/a-1 exists"},
		},
		"numbers tell causes apart": {
			map[string]string{"a": "status 403", "b": "status 404", "c": "status 404"},
			[]string{"2 [] status 404", "1 [] status 403"},
		},
		"a colon in a cause starts no resource": {
			map[string]string{"a": "Failing resources: db. db (Server s): failed. Detail: none; hint: retry"},
			[]string{"1 [Server] failed. Detail: none; hint: retry"},
		},
		"a rollout that quotes a composite": {
			map[string]string{
				"a": "Unsynced resources: x. x (Role a-1): refused",
				"c": "Wave 1 failed: XDb a is not healthy: Unsynced resources: x. x (Role a-1): refused",
			},
			[]string{"2 [Role] refused", "1 [] Wave 1 failed: XDb a is not healthy"},
		},
		"a list without causes": {
			map[string]string{"a": "Waiting for resources: db, role"}, []string{"1 [] Waiting for resources: db, role"},
		},
		"remaining resources": {
			map[string]string{
				"a": "Remaining resources: Disk first (held by x), Disk second (held by x)",
				"b": "Remaining resources: Disk third (held by x), Disk fourth (held by x)",
			},
			[]string{"2 [] Remaining resources: Disk * (held by x), Disk * (held by x)"},
		},
	} {
		g := newGrouper()
		for _, claim := range slices.Sorted(maps.Keys(c.messages)) {
			g.add(Object{Ref: kube.Ref{Name: claim}}, causesOf(c.messages[claim], claim, "team", ""))
		}
		var got []string
		for _, group := range g.sorted() {
			got = append(got, fmt.Sprint(len(group.Objects), group.ResourceKinds, " ", group.Cause))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: -want +got:\n%s", name, diff)
		}
	}
}

func FuzzCauses(f *testing.F) {
	f.Add("Failing resources: db, x. db (XDb a/b): Unsynced resources: r. r (Role): no; x: waits", "db")
	f.Add("", "")
	f.Fuzz(func(t *testing.T, message, name string) {
		if len(causesOf(message, name)) == 0 {
			t.Error("the message has no cause, so its object would be in no group")
		}
	})
}
