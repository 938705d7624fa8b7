package gotemplate

import (
	"math"
	"reflect"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/pattern"
)

// A price charges for, or refuses, a call whose work or result may be out of proportion to its arguments. It
// runs first, since a call cannot be cancelled.
type price func(m *meter, a arguments) error

// The steps that cryptographic functions cost.
const (
	hashSteps        = 150_000
	certificateSteps = 500_000
	rsaKeySteps      = 2_000_000
)

var prices = byName(map[string]price{
	"repeat": func(_ *meter, a arguments) error { return fits(a.number(0) * a.length(1)) },
	"indent nindent": func(_ *meter, a arguments) error {
		return fits(a.number(0) * float64(strings.Count(a.text(1), "\n")+1))
	},
	"replace": func(_ *meter, a arguments) error {
		return fits(float64(strings.Count(a.text(2), a.text(0))) * a.length(1))
	},
	"wrapWith": func(_ *meter, a arguments) error {
		return fits(2 * a.length(2) / max(a.number(0), 1) * a.length(1))
	},
	"join": func(_ *meter, a arguments) error { return fits(a.length(0) * a.length(1)) },
	"split splitList splitn": func(m *meter, a arguments) error {
		return m.build(float64(strings.Count(a.text(len(a.values)-1), a.text(0))))
	},
	"printf": pricePrintf,

	"until":     func(m *meter, a arguments) error { return m.count(0, a.number(0), 1) },
	"untilStep": func(m *meter, a arguments) error { return m.count(a.number(0), a.number(1), a.number(2)) },
	"seq":       priceSeq,

	"randAlpha randAlphaNum randAscii randNumeric randBytes": func(m *meter, a arguments) error {
		return m.spend(10 * max(a.number(0), 0))
	},
	"trimAll trimall": func(m *meter, a arguments) error { return m.spend(a.length(0) * a.length(1) / 1024) },
	"uniq":            func(m *meter, a arguments) error { return m.spend(a.length(0) * a.size / bytesPerStep) },
	"without": func(m *meter, a arguments) error {
		return m.spend(float64(len(a.values)) * a.size / bytesPerStep)
	},
	// These are slow for each byte.
	"toYaml deepCopy sortAlpha shuffle": func(m *meter, a arguments) error { return m.spend(a.size / 4) },
	"toJson toPrettyJson toRawJson":     func(m *meter, a arguments) error { return m.spend(a.size / 16) },
	"fromJson":                          func(m *meter, a arguments) error { return m.build(estimateValues(a.text(0))) },
	// Decimals grow by hundreds of digits with each operand.
	"addf subf mulf divf": func(m *meter, a arguments) error { return m.spend(10 * math.Pow(float64(len(a.values)), 2)) },
	// These print a key or an index that is not of the type they expect.
	"dict":  visitEvery(0, 2),
	"slice": visitEvery(1, 1),

	"regexMatch regexFind":                   priceFirstMatch,
	"regexFindAll regexSplit":                priceAllMatches,
	"regexReplaceAll regexReplaceAllLiteral": priceAllMatches,
	"semver semverCompare":                   priceVersion,

	"bcrypt htpasswd":                               crypto(hashSteps),
	"derivePassword buildCustomCert":                crypto(certificateSteps),
	"genCA genCAWithKey":                            crypto(certificateSteps),
	"genSignedCert genSelfSignedCert":               crypto(certificateSteps),
	"genSignedCertWithKey genSelfSignedCertWithKey": crypto(certificateSteps),
	"genPrivateKey": func(m *meter, a arguments) error {
		if kind := a.text(0); kind == "ecdsa" || kind == "ed25519" {
			return m.spend(1000)
		}
		return m.spend(rsaKeySteps)
	},
})

// arguments are those of one call, with variadic ones written out.
type arguments struct {
	values []any
	size   float64
}

func (a arguments) text(i int) string {
	s, _ := a.values[i].(string)
	return s
}

func (a arguments) number(i int) float64 {
	switch v := reflect.ValueOf(a.values[i]); {
	case v.CanInt():
		return float64(v.Int())
	case v.CanUint():
		return float64(v.Uint())
	}
	return 0
}

// length is that of a string or a list.
func (a arguments) length(i int) float64 {
	if v := reflect.ValueOf(a.values[i]); v.Kind() == reflect.String || v.Kind() == reflect.Slice {
		return float64(v.Len())
	}
	return 0
}

func fits(size float64) error {
	if size > maxValueSize {
		return errTooLarge
	}
	return nil
}

// build pays for making n small values.
func (m *meter) build(n float64) error {
	if err := fits(n * 2 * itemSize); err != nil {
		return err
	}
	if err := m.borrow(int(n) * parsedSize); err != nil {
		return err
	}
	return m.spend(n)
}

// count pays for a list of numbers.
func (m *meter) count(from, to, by float64) error {
	// Near the end of the integers, a counter wraps around and never arrives.
	if math.Abs(to)+math.Abs(by) > math.MaxInt/2 {
		return errTooLarge
	}
	return m.build(math.Abs(to-from) / max(math.Abs(by), 1))
}

func priceSeq(m *meter, a arguments) error {
	switch len(a.values) {
	case 1:
		return m.count(1, a.number(0), 1)
	case 2:
		return m.count(a.number(0), a.number(1), 1)
	case 3:
		return m.count(a.number(0), a.number(2), a.number(1))
	}
	return nil
}

// pricePrintf bounds what widths, and verbs that reuse an argument, can add.
func pricePrintf(_ *meter, a arguments) error {
	var largestNumber float64
	leaves := 1.0
	for i, arg := range a.values {
		largestNumber = max(largestNumber, math.Abs(a.number(i)))
		switch arg.(type) {
		case nil, string, bool, int, int64, float64:
		default:
			// A width applies to each element.
			leaves = a.size
		}
	}
	var size, width float64
	inVerb := false
	for _, c := range a.text(0) {
		if inVerb && '0' <= c && c <= '9' {
			width = 10*width + float64(c-'0')
			continue
		}
		size, width = size+width*leaves, 0
		switch {
		case !inVerb:
			inVerb = c == '%'
		case c == '*':
			size += largestNumber * leaves
		case c == '[':
			size += a.size - a.length(0)
		default:
			inVerb = strings.ContainsRune("+-# .]", c)
		}
	}
	return fits(size)
}

func priceVersion(m *meter, a arguments) error {
	switch {
	case a.length(len(a.values)-1) > maxMethodArgument:
		return errLongArgument
	case a.length(0) > pattern.MaxLength:
		return errLongPattern
	}
	return m.spend(4 * a.size)
}

func visitEvery(first, stride int) price {
	return func(m *meter, a arguments) error {
		total := 0
		for i := first; i < len(a.values); i += stride {
			if _, ok := a.values[i].(string); ok {
				continue
			}
			size, err := m.visit(a.values[i])
			if err != nil {
				return err
			}
			total += size
		}
		return m.allocate(total)
	}
}

func crypto(steps float64) price {
	return func(m *meter, a arguments) error {
		if a.size > maxKey {
			return errLongKey
		}
		return m.spend(steps)
	}
}

const (
	// movesPerStep is how often a step lets an instruction of a pattern meet a
	// character.
	movesPerStep = 32
	// cheapSteps is a worst case that is charged without finding the true cost.
	cheapSteps = 200
)

// instructions pays for compiling a pattern, and returns its size. A pattern
// that does not compile is left for the function to report.
func (m *meter) instructions(text string) (float64, error) {
	size, err := pattern.Instructions(text)
	if err != nil {
		return 0, asLimit(err)
	}
	return float64(size), m.spend(50 + 5*float64(size))
}

func priceFirstMatch(m *meter, a arguments) error {
	size, err := m.instructions(a.text(0))
	if err != nil {
		return err
	}
	return m.spend(size * a.length(1) / movesPerStep)
}

// priceAllMatches also covers a replacement, if the third argument is one.
func priceAllMatches(m *meter, a arguments) error {
	size, err := m.instructions(a.text(0))
	if err != nil {
		return err
	}
	// Each search may read to the end of the text, though few do.
	matches := a.length(1) + 1
	if worst := matches * a.length(1) * size / movesPerStep; worst <= cheapSteps {
		err = m.spend(worst)
	} else {
		var n int
		n, err = pattern.CountMatches(a.text(0), a.text(1), func() error { return m.spend(size / movesPerStep) })
		matches = float64(n)
	}
	if err != nil {
		return err
	}
	references := float64(strings.Count(a.text(2), "$"))
	return fits(matches*(itemSize+a.length(2)) + references*a.length(1))
}
