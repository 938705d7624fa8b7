package policy

import (
	"fmt"
	"strings"
	"testing"
)

func TestAHugeQuantityNeverPassesARule(t *testing.T) {
	c, err := compileCondition("!isQuantity(object.size) || quantity(object.size).isLessThan(quantity('1Ti'))")
	if err != nil {
		t.Fatal(err)
	}
	for size, want := range map[string]string{
		"1Gi": "true <nil>", "2Ti": "false <nil>",
		"1e999999999":  "false cannot be evaluated: the quantity is out of range",
		"1e-999999999": "false cannot be evaluated: the quantity is out of range",
	} {
		variables := map[string]any{objectVariable: map[string]any{"size": size}}
		if got := fmt.Sprintln(c.Holds(t.Context(), variables)); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s", size, got)
		}
	}
}
