package redact

import (
	"encoding/base64"
	"errors"
	"net/url"
	"strings"
	"testing"
)

// No message keeps a Secret's value or its base64, and no URL keeps its password, whatever stands around them.
func FuzzMessage(f *testing.F) {
	f.Add("cannot use ", "hunter2hunter2", " here")
	f.Add(`spec.url: Invalid value: "`, "p@ss/w\"rd=é", `": is too long`)
	f.Add("tenon.dev/allow-data-loss a@", "two words\n", "%5C\\u00")
	f.Fuzz(func(t *testing.T, before, password, after string) {
		// A value that Mark has a part of may be spelled by chance.
		bare := strings.TrimSpace(password)
		if len(bare) < minLength || strings.ContainsAny(bare, "[]") || strings.Contains(Mark, bare) {
			t.Skip()
		}
		s, database := rendered(t, password, nil)
		for _, value := range []string{bare, base64.StdEncoding.EncodeToString([]byte(password))} {
			message := before + value + after
			for _, got := range []string{
				s.Redact(message), s.Quote(message, database), s.Refusal(message), s.Failed(errors.New(message)).Error(),
			} {
				if strings.Contains(got, value) {
					t.Errorf("%q\nbecomes %q", message, got)
				}
			}
		}
		address := "postgres://app:" + url.QueryEscape(password) + "@db"
		if got := Credentials(address); got != "postgres://app:"+Mark+"@db" {
			t.Errorf("%q becomes %q", address, got)
		}
	})
}
