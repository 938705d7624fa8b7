package e2e

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"testing"
)

// unkeyedDigest is what anyone can compute from an object's name and a guess at its parameters.
func unkeyedDigest(r ref, parameters string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "[%q,%s]\n", r.Key().String(), parameters))
	return hex.EncodeToString(sum[:16])
}

func TestAStatusCannotConfirmAGuessAtSecretParameters(t *testing.T) {
	const (
		from       = "parametersFrom: [{secretKeyRef: {name: params, key: all}}]"
		parameters = `{"admin":{"password":"weak"}}`
	)
	b := isolate(t).scriptedBroker("")
	b.secret("params", `all: '`+parameters+`'`)
	db, binding := b.order("db", "planName: large, "+from), b.bind("db", from)
	b.awaitReady(db)
	b.awaitReady(binding)

	for r, status := range map[ref]string{db: `{accepted: %s}`, binding: `{current: {properties: %s}}`} {
		guess := unkeyedDigest(r, parameters)
		b.expect(t, r, hides(guess))

		// An earlier release stored that digest. It is replaced, and the broker hears nothing of it.
		b.patch(t, r, "status: "+fmt.Sprintf(status, fmt.Sprintf("{parametersDigest: %q, secretsDigest: %[1]q}", guess)),
			"status")
		b.await(t, r, hides(guess), isReady)
	}
	b.awaitOwnIdle()
	b.expectRoutes("db", "provision bind")
}
