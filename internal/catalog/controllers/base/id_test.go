package base

import (
	"strings"
	"testing"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/types"
)

func TestAnIDHasOneOwner(t *testing.T) {
	owner := func(kind, namespace, name string) Ref {
		return Ref{kind, types.NamespacedName{Namespace: namespace, Name: name}}
	}
	ours, seen := owner("Instance", "a", "b"), map[string]bool{}
	for range 100 {
		id := ours.NewID()
		if parsed := uuid.MustParse(id); seen[id] || parsed.Version() != 4 || parsed.Variant() != uuid.RFC4122 ||
			!ours.Issued(id) {
			t.Fatalf("%s is not a new, valid ID of its owner", id)
		}
		seen[id] = true
		for _, other := range []Ref{owner("Binding", "a", "b"), owner("Instance", "b", "b"), owner("Instance", "a", "a")} {
			if other.Issued(id) {
				t.Fatalf("%v can use %s", other, id)
			}
		}
		if ours.Issued(uuid.NewString()) || ours.Issued(strings.ReplaceAll(id, "-", "")) {
			t.Fatal("an ID that was never issued passes")
		}
	}
	// Stored objects depend on the hash staying as it is.
	if got, want := ours.withHash(uuid.UUID{}).String(), "00000000-0000-4214-b148-5d42bba43fb8"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
