package gotemplate

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"text/template"
	"time"

	"github.com/google/uuid"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

const (
	digits  = "0123456789"
	letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	symbols = " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
)

// seeded returns the source of a repeatable step's random values, or nil.
func seeded(req *step.Request) *rand.Rand {
	if req.Seed == 0 {
		return nil
	}
	seed := sha256.Sum256(fmt.Append(nil, req.Seed, object.RefTo(req.Composite).ID()))
	return rand.New(rand.NewChaCha8(seed))
}

// fixedTime is when a repeatable step runs.
func fixedTime() time.Time { return time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC) }

// repeatableFuncs replace every function that reads the clock, the local time zone or
// a source of randomness.
func (in *instance) repeatableFuncs() template.FuncMap {
	textOf := func(alphabet string) func(int) string {
		return func(n int) string { return in.randomText(alphabet, n) }
	}
	functions := template.FuncMap{
		"randAlpha":    textOf(letters),
		"randAlphaNum": textOf(letters + digits),
		"randNumeric":  textOf(digits),
		"randAscii":    textOf(letters + digits + symbols),
		"randBytes":    func(n int) string { return base64.StdEncoding.EncodeToString(in.randomBytes(n)) },
		"randInt":      func(least, limit int) int { return least + in.random.IntN(limit-least) },
		"uuidv4":       func() string { return uuid.NewHash(sha256.New(), uuid.Nil, in.randomBytes(16), 4).String() },
		"randomChoice": func(choices ...string) (string, error) { return choose(choices, in.random.IntN) },
		"shuffle": func(text string) string {
			runes := []rune(text)
			in.random.Shuffle(len(runes), func(i, j int) { runes[i], runes[j] = runes[j], runes[i] })
			return string(runes)
		},
	}
	maps.Copy(functions, repeatableClockFuncs())
	maps.Copy(functions, in.repeatableCryptoFuncs())
	return functions
}

func (m *meter) randomText(alphabet string, n int) string {
	text := make([]byte, max(n, 0))
	for i := range text {
		text[i] = alphabet[m.random.IntN(len(alphabet))]
	}
	return string(text)
}

func (m *meter) randomBytes(n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(m.random.Uint32())
	}
	return data
}

func repeatableClockFuncs() template.FuncMap {
	const htmlLayout = "2006-01-02"
	inZone := func(layout string, date any, zone string) string {
		location, err := time.LoadLocation(zone)
		if err != nil || zone == "Local" {
			location = time.UTC
		}
		return timeOf(date).In(location).Format(layout)
	}
	return template.FuncMap{
		"now":            fixedTime,
		"date":           func(layout string, date any) string { return inZone(layout, date, "UTC") },
		"dateInZone":     inZone,
		"date_in_zone":   inZone,
		"htmlDate":       func(date any) string { return inZone(htmlLayout, date, "UTC") },
		"htmlDateInZone": func(date any, zone string) string { return inZone(htmlLayout, date, zone) },
		"ago":            func(date any) string { return fixedTime().Sub(timeOf(date)).Round(time.Second).String() },
		"durationRound": func(value any) string {
			if t, ok := value.(time.Time); ok {
				value = int64(fixedTime().Sub(t))
			}
			return library()["durationRound"].(func(any) string)(value)
		},
		"mustToDate": parseInUTC,
		"toDate": func(layout, text string) time.Time {
			t, _ := parseInUTC(layout, text)
			return t
		},
	}
}

func parseInUTC(layout, text string) (time.Time, error) {
	t, err := time.ParseInLocation(layout, text, time.UTC)
	return t, errors.WithStack(err)
}

// timeOf reads a date as Sprig does, to which anything else is the present.
func timeOf(date any) time.Time {
	switch d := date.(type) {
	case time.Time:
		return d
	case *time.Time:
		return *d
	case int64:
		return time.Unix(d, 0)
	case int32:
		return time.Unix(int64(d), 0)
	case int:
		return time.Unix(int64(d), 0)
	}
	return fixedTime()
}
