package gotemplate

import (
	"testing"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// evaluator compiles once, so that runs with and without a seed share a program.
func evaluator(t *testing.T, expression string) func(seed uint64) string {
	t.Helper()
	p, fault := newProgram([]string{"{{ " + expression + " }}"}, &input{})
	if fault != nil {
		t.Fatal(fault)
	}
	return func(seed uint64) string {
		text, err := p.run(&meter{ctx: t.Context(), random: seeded(&step.Request{Seed: seed})}, nil)
		if err != nil {
			t.Fatalf("%s: %v", expression, err)
		}
		return text.text
	}
}

func TestSeedDecidesRandomValues(t *testing.T) {
	const key = `(genPrivateKey "ecdsa")`
	for _, expression := range []string{
		`randAlpha 20`, `randAlphaNum 20`, `randNumeric 20`, `randAscii 20`, `randBytes 20`, `randInt 5 1000000000`, `uuidv4`,
		`range 64 }}{{ randomChoice "a" "b" }}{{ end`, `shuffle "abcdefghijklmnopqrstuvwxyz"`,
		`bcrypt "a"`, `htpasswd "a" "b"`, `encryptAES "a" "b"`, key, `genCA "a" 1`, `genCAWithKey "a" 1 ` + key,
		`genSelfSignedCert "a" nil nil 1`, `genSelfSignedCertWithKey "a" nil nil 1 ` + key,
		`genSignedCert "a" nil nil 1 (genCAWithKey "a" 1 ` + key + `)`,
		`$ca := genCA "a" 1 }}{{ genSignedCertWithKey "a" nil nil 1 (buildCustomCert (b64enc $ca.Cert) (b64enc $ca.Key)) ` + key,
	} {
		run := evaluator(t, expression)
		if first := run(1); first != run(1) || first == run(2) {
			t.Errorf("%s does not follow from the seed", expression)
		}
		if first := run(0); first == run(0) {
			t.Errorf("%s is not random without a seed", expression)
		}
	}
}

func TestSeedFixesTheClock(t *testing.T) {
	for expression, want := range map[string]string{
		`now`:                                   "2000-01-01 00:00:00 +0000 UTC",
		`date "2006 15 MST" "no date"`:          "2000 00 UTC",
		`dateInZone "2006 MST" nil "Local"`:     "2000 UTC",
		`date_in_zone "2006" 0 "UTC"`:           "1970",
		`htmlDate nil`:                          "2000-01-01",
		`htmlDateInZone nil "UTC"`:              "2000-01-01",
		`now | dateModify "-90m" | ago`:         "1h30m0s",
		`toDate "2006" "1996" | durationRound`:  "4y",
		`mustToDate "2006" "1970" | unixEpoch`:  "0",
		`encryptAES "a" "b" | decryptAES "a"`:   "b",
		`uuidv4 | regexMatch "^.{8}-.{4}-4.*$"`: "true",
	} {
		if got := evaluator(t, expression)(1); got != want {
			t.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
	if got := evaluator(t, `now.Year`)(0); got == "2000" {
		t.Error("the clock is fixed without a seed")
	}
}
