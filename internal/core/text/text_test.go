package text

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestHelpers(t *testing.T) {
	abc := []string{"a", "b", "c"}
	for name, tc := range map[string]struct{ got, want string }{
		"Truncate at the limit":       {Truncate("abcde", 5, "..."), "abcde"},
		"Truncate over the limit":     {Truncate("abcdef", 5, "..."), "ab..."},
		"Truncate inside a character": {Truncate("aéb", 2, ""), "a"},
		"Abridge at the limit":        {strings.Join(Abridge(abc, 3), "; "), "a; b; c"},
		"Abridge over the limit":      {strings.Join(Abridge(abc, 1), "; "), "a; and 2 more"},
		"List of none":                {List(nil, 3), ""},
		"List at the limit":           {List(abc, 3), "a, b, c"},
		"List over the limit":         {List(abc, 2), "a, b and 1 more"},
		"Series of one":               {Series(abc[:1], "or", 3), "a"},
		"Series at the limit":         {Series(abc, "or", 3), "a, b or c"},
		"Series over the limit":       {Series(abc, "or", 2), "a, b or 1 more"},
		"Count of none":               {Count(0, "claim"), "0 claims"},
		"Count of one":                {Count(1, "claim"), "1 claim"},
		"PluralOfKind":                {PluralOfKind("Policy"), "policies"},
		"PluralOfKind with a digit":   {PluralOfKind("S3"), "s3s"},
		"PluralOfKind that is Latin":  {PluralOfKind("Quota"), "quotas"},
		"PluralOfKind of data":        {PluralOfKind("Metadata"), "metadata"},
		"Unique":                      {strings.Join(Unique([]string{"c", "a"}, abc), ""), "abc"},
		"Digest":                      {Digest("abc", 4), "ba7816bf"},
	} {
		if diff := cmp.Diff(tc.want, tc.got); diff != "" {
			t.Errorf("%s: -want +got:\n%s", name, diff)
		}
	}
}
