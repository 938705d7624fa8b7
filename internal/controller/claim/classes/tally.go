package classes

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/shard"
)

// A shard knows only its own composites. So each but the first notes its number
// of claims on the class, and the first adds them up.
const (
	tallyPrefix = object.TenonPrefix + "claims-in-shard-"
	// closed is the note of a shard that has seen the class's deletion, has no
	// claim with it, and so will have none.
	closed = "closed"
)

// note puts this shard's count on the class.
func note(draft *cluster.Draft, share shard.Share, claims int) {
	var value any
	switch {
	case claims > 0:
		value = strconv.Itoa(claims)
	case draft.Stored.Deleting:
		value = closed
	}
	draft.Set(value, "metadata", "annotations", tallyPrefix+share.String())
}

// elsewhere returns the other shards' claims, and whether each of those shards
// has closed. It drops the notes of shards that no longer exist.
func elsewhere(draft *cluster.Draft, share shard.Share) (claims int, allClosed bool) {
	notes := draft.GetAnnotations()
	allClosed = true
	for other := (shard.Share{Index: 1, Count: share.Count}); other.Index < share.Count; other.Index++ {
		key := tallyPrefix + other.String()
		n, _ := strconv.Atoi(notes[key]) // Anything else counts as none.
		claims, allClosed = claims+max(n, 0), allClosed && notes[key] == closed
		delete(notes, key)
	}
	for key := range notes {
		if strings.HasPrefix(key, tallyPrefix) {
			draft.Set(nil, "metadata", "annotations", key)
		}
	}
	return claims, allClosed
}

// inUse asks the server whether any claim is bound through a class. A composite
// on its way between two shards is counted by neither, and a claim class's
// annotations are its author's to edit.
func (r *reporter) inUse(ctx context.Context, key types.NamespacedName) (bool, error) {
	labels := client.MatchingLabels{class.LabelCompositeClass: key.Name}
	if key.Namespace != "" {
		labels = client.MatchingLabels{class.LabelClaimClass: key.Name, object.LabelClaimNamespace: key.Namespace}
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(r.index.claims.Definition().CompositeGVK())
	err := r.index.server.List(ctx, list, labels)
	bound := func(xr unstructured.Unstructured) bool { return class.RecordOf(xr.Object).Claim != "" }
	return slices.ContainsFunc(list.Items, bound), errors.Wrap(err, "cannot look for composites of the class")
}
