package revision

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

const digestDigits = 8

// maxPruned is how many digests v1.AnnotationPruned holds. All of an object's annotations may take 256 KiB.
const maxPruned = 10_000

// An Identity tells one revision's content from another's.
type Identity struct {
	Name   string
	Number int64
	// Digest is the same for revisions that render alike.
	Digest string
	// Edit differs too each time that a Composition returns to this content.
	Edit string
	// Templates has a digest of each template of mode Resources, without its name.
	Templates []string
}

// IdentityOf is costly.
func IdentityOf(rev *v1.CompositionRevision) *Identity {
	content := WithDefaults(&rev.Spec.CompositionSpec)
	id := &Identity{Name: rev.Name, Number: rev.Spec.Revision, Digest: HashOf(content)[:digestDigits]}
	id.Edit = id.Digest + "/" + cmp.Or(rev.Annotations[v1.AnnotationReturned], "1")
	for _, item := range object.Slice(content, "resources") {
		template, _ := item.(map[string]any)
		id.Templates = append(id.Templates, HashOf(object.Without(template, "name"))[:digestDigits])
	}
	return id
}

// ByNumber orders the revisions of a Composition.
func ByNumber(a, b v1.CompositionRevision) int {
	return cmp.Or(cmp.Compare(a.Spec.Revision, b.Spec.Revision), cmp.Compare(a.Name, b.Name))
}

// MarkReturn sets v1.AnnotationReturned as it must be on the revision that is to be the latest of a history. The
// history may have it already. An edit of only the Composition's labels or annotations keeps the mark.
func MarkReturn(rev *v1.CompositionRevision, history []v1.CompositionRevision) {
	delete(rev.Annotations, v1.AnnotationReturned)
	if len(history) == 0 {
		return
	}
	latest := slices.MaxFunc(history, ByNumber)
	mark := latest.Annotations[v1.AnnotationReturned]
	if latest.Name != rev.Name {
		content := WithDefaults(&rev.Spec.CompositionSpec)
		same := func(r v1.CompositionRevision) bool {
			return reflect.DeepEqual(WithDefaults(&r.Spec.CompositionSpec), content)
		}
		digest := HashOf(content)[:digestDigits]
		pruned := func(r v1.CompositionRevision) bool {
			return strings.Contains(r.Annotations[v1.AnnotationPruned], digest)
		}
		switch {
		case same(latest):
		case slices.ContainsFunc(history, same), slices.ContainsFunc(history, pruned):
			mark = strconv.FormatInt(latest.Spec.Revision+1, 10)
		default:
			return
		}
	}
	if mark != "" {
		metav1.SetMetaDataAnnotation(&rev.ObjectMeta, v1.AnnotationReturned, mark)
	}
}

// MarkPruned records on a revision that stays what MarkReturn needs of others, which are to be deleted.
func MarkPruned(stays *v1.CompositionRevision, pruned ...*v1.CompositionRevision) {
	digests := strings.Fields(stays.Annotations[v1.AnnotationPruned])
	known := sets.New(digests...)
	for _, rev := range pruned {
		for _, digest := range append(strings.Fields(rev.Annotations[v1.AnnotationPruned]), IdentityOf(rev).Digest) {
			if !known.Has(digest) {
				digests = append(digests, digest)
				known.Insert(digest)
			}
		}
	}
	digests = digests[max(len(digests)-maxPruned, 0):]
	metav1.SetMetaDataAnnotation(&stays.ObjectMeta, v1.AnnotationPruned, strings.Join(digests, " "))
}
