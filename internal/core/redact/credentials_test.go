package redact

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCredentialsInURLsAndDSNsAreMaskedThoughNoSecretWasRead(t *testing.T) {
	for _, tc := range []struct{ message, want string }{
		{`dial "postgres://app:s3cret@db:5432/app": refused`, `dial "postgres://app:[redacted]@db:5432/app": refused`},
		{"amqp://app:p@ss/w:rd@queue/", "amqp://app:[redacted]@queue/"},
		{"redis://:s3cret@cache:6379", "redis://:[redacted]@cache:6379"},
		{"https://ghp_abc@git.example/repo.git", "https://[redacted]@git.example/repo.git"},
		{`{"url":"https:\/\/a:b@host"}`, `{"url":"https:\/\/a:[redacted]@host"}`},
		{"app:s3cret@tcp(db:3306)/app", "app:[redacted]@tcp(db:3306)/app"},
		{"jdbc:oracle:thin:app/s3cret@db:1521", "jdbc:oracle:thin:app/[redacted]@db:1521"},
		{`Get "https://api/v1?access_token=abc&page=2": EOF`, `Get "https://api/v1?access_token=[redacted]&page=2": EOF`},
		{`Get "https://blob/c?sv=1&sig=a%2Fb": EOF`, `Get "https://blob/c?sv=1&sig=[redacted]": EOF`},
		{"host=db password=s3cret sslmode=require", "host=db password=[redacted] sslmode=require"},
		{`host=db password='two \' words' port=1`, "host=db password=[redacted] port=1"},
		{"Server=db;Password=two words;Encrypt=true", "Server=db;Password=[redacted];Encrypt=true"},
		{"AccountName=a;AccountKey=YWJj==", "AccountName=a;AccountKey=[redacted]"},
	} {
		got := new(Secrets).Quote(tc.message, nil)
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		if again := Credentials(got); again != got {
			t.Errorf("masking %q again gives %q", got, again)
		}
	}
}

func TestTextWithoutCredentialsIsLeftAlone(t *testing.T) {
	for _, message := range []string{
		"oci://registry.example:5000/app@sha256:abc is not found",
		"see https://example.org/@team or write to help@example.org",
		"no object has the labels key=value, tier=gold",
		`password authentication failed for user "app"`,
	} {
		if got := Credentials(message); got != message {
			t.Errorf("%q becomes %q", message, got)
		}
	}
}
