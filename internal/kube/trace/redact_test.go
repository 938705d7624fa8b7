package trace

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestCredentialsInAProvidersMessageAreMasked(t *testing.T) {
	result := traced(t,
		composite("x", "", []string{"Part/a"}, unready("Unready resources: a")),
		manifestOf("Part", "a", "", unsynced("cannot reach postgres://app:Kv9x@db/app")))
	data, err := json.Marshal(result)
	if err != nil {
		t.Fatal(err)
	}
	if text := string(data); strings.Contains(text, "Kv9x") || !strings.Contains(text, "postgres://app:[redacted]@db/app") {
		t.Errorf("the trace is %s", text)
	}
}
