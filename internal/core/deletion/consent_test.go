package deletion

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tenon-dev/tenon/internal/core/object"
)

func TestConsentCovers(t *testing.T) {
	for value, want := range map[string]bool{
		"disk/a-1@c1": true, `"db,disk/*@c1"`: true, "db@c0\n  d*k/*-1@c1": true, "*@c1": true,
		"disk/a-1@c2": false, "disk@c1": false, "disk/*-2@c1": false, "disk/a-1": false, "true": false, "*@*": false,
		"disk/a-1*1@c1": false, "": false,
	} {
		if got := ParseConsent(value).Covers("disk/a-1", "c1"); got != want {
			t.Errorf("%q: got %t", value, got)
		}
	}
}

func TestConsentToAChangeThatCanRecurEndsAtItsTime(t *testing.T) {
	var early, late, later Removal
	start := time.Date(2026, 3, 9, 23, 59, 59, 999e6, time.UTC)
	for i, r := range []*Removal{&early, &late, &later} {
		r.Identify("c1", false, start.Add(time.Duration(i)*time.Millisecond), nil)
		r.Identify("c1", false, start.Add(time.Hour), nil)
	}
	c := Consent{}
	c.Add(early.PlatformID, "a")
	c.Add(late.PlatformID, "b")
	c.Add(early.PlatformID, "c")
	if got, want := c.String(), "a,b,c@c1-20260310T000000.000Z"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for id, want := range map[string]bool{
		early.PlatformID: true, late.PlatformID: true, later.PlatformID: false,
		"c1": false, "c0-20260101T000000.000Z": false,
	} {
		if got := ParseConsent(c.String()).Covers("a", id); got != want {
			t.Errorf("%s: got %t", id, got)
		}
	}
	var behind Removal
	if behind.Identify("c1", false, start.Add(-time.Hour), c); behind.PlatformID != later.PlatformID {
		t.Errorf("a clock that is behind the consent gives %s", behind.PlatformID)
	}
	if ParseConsent("a@c1 a@c1-2027").Covers("a", early.PlatformID) {
		t.Error("a consent without a whole time covers a hold with one")
	}
}

func TestConsentIsPrintedWithPatterns(t *testing.T) {
	for names, want := range map[string]string{
		"replica db":                      "db,replica@c",
		"disk/a disk/b":                   "disk/*@c",
		"orders-db preorders":             "*-db,preorders@c",
		"n1 n2 n3 n4 n5 n6 db":            "db,n*@c",
		"u-a u-b u-c u-d u-e u-f db":      "db,u-*@c",
		"a b c d e f g":                   "*@c",
		`x"$(reboot) semi;colon,comma@at`: "semi*colon*comma*at,x*reboot*@c",
	} {
		c := Consent{}
		for name := range strings.FieldsSeq(names) {
			c.Add("c", name, "orders")
		}
		if got := c.String(); got != want {
			t.Errorf("%s: got %s, want %s", names, got, want)
		}
	}
}

func TestPrintedConsentCoversItsResourcesAndNoOtherChange(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune(`ab1-/.,@* "é#`)
	for range 500 {
		c, names := Consent{}, make([]string, 1+random.IntN(12))
		for i := range names {
			for range random.IntN(7) {
				names[i] += string(alphabet[random.IntN(len(alphabet))])
			}
			c.Add("this", names[i], "a", "")
		}
		read := ParseConsent(strings.TrimPrefix(c.Line(), object.AnnotationAllowDataLoss+":"))
		for _, name := range names {
			if !read.Covers(name, "this") || read.Covers(name, "next") {
				t.Fatalf("%s is wrong for %q", c.Line(), name)
			}
		}
	}
}
