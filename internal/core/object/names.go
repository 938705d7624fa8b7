package object

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Names come from UIDs, so that a pass which is repeated after a crash arrives
// at the same one.

// CompositeName returns the name of a claim's composite. Later attempts give
// other names, for when one is taken.
func CompositeName(claim string, uid types.UID, attempt int) string {
	// Kubernetes' own alphabet for generated names, which spells no words.
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	sum := sha256.Sum256([]byte(string(uid) + "/" + strconv.Itoa(attempt)))
	suffix := make([]byte, 5)
	for i := range suffix {
		suffix[i] = alphabet[int(sum[i])%len(alphabet)]
	}
	return join(claim, string(suffix), validation.DNS1123LabelMaxLength)
}

// ComposedName returns the default name of a composed resource.
func ComposedName(prefix string, composite types.UID, resourceName string) string {
	sum := sha256.Sum256([]byte(string(composite) + resourceName))
	return join(prefix, hex.EncodeToString(sum[:6]), validation.DNS1123LabelMaxLength)
}

func join(prefix, suffix string, maxLength int) string {
	room := max(maxLength-len(suffix)-1, 0)
	return strings.TrimRight(prefix[:min(len(prefix), room)], "-.") + "-" + suffix
}
