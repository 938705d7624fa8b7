package expr

import (
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// The functions of this file say about how many bytes a call reads or writes.
const (
	// BytesPerCost is CEL's price of text.
	BytesPerCost = 10
	maxWork      = MaxCost * BytesPerCost
	// valueBytes is counted for each value, beside its text.
	valueBytes = 8
)

func firstArgument(args []ref.Val) int { return addBytes(args[0], 0) }

func lastArgument(args []ref.Val) int { return addBytes(args[len(args)-1], 0) }

func occurrences(args []ref.Val) int {
	text, _ := args[0].(types.String)
	part, _ := args[1].(types.String)
	return strings.Count(string(text), string(part))
}

func replaced(args []ref.Val) int { return occurrences(args) * SizeOf(args[2]) }

func pieces(args []ref.Val) int { return occurrences(args) * 2 * valueBytes }

func joined(args []ref.Val) int {
	if len(args) == 1 {
		return addBytes(args[0], 0)
	}
	return addBytes(args[0], SizeOf(args[0])*SizeOf(args[1]))
}

// pairs is for a call that compares each item of one list with each of another.
func pairs(args []ref.Val) int { return SizeOf(args[0]) * (lastArgument(args) / valueBytes) }

func searched(args []ref.Val) int {
	if _, isText := args[0].(types.String); isText {
		return SizeOf(args[0]) * SizeOf(args[1])
	}
	return membership([]ref.Val{args[1], args[0]})
}

// membership takes the wanted value first.
func membership(args []ref.Val) int {
	_, nested := args[0].(traits.Iterable)
	if _, isList := args[1].(traits.Lister); nested && isList {
		return addBytes(args[1], 0)
	}
	return SizeOf(args[1])
}

// compared estimates a comparison, which ends with the smaller value, or at once if the two differ in length.
func compared(args []ref.Val) int {
	if _, nested := args[0].(traits.Iterable); !nested || SizeOf(args[0]) != SizeOf(args[1]) {
		return 0
	}
	if first := addBytes(args[0], 0); first <= maxWork {
		return first
	}
	return addBytes(args[1], 0)
}

// addBytes adds the bytes of a value to total, but stops once that is too much.
func addBytes(value ref.Val, total int) int {
	total += valueBytes
	container, ok := value.(traits.Iterable)
	if !ok {
		return total + SizeOf(value)
	}
	m, _ := value.(traits.Mapper)
	for items := container.Iterator(); total <= maxWork && items.HasNext() == types.True; {
		item := items.Next()
		if total = addBytes(item, total); m != nil {
			total = addBytes(m.Get(item), total)
		}
	}
	return total
}

// SizeOf returns the bytes of a text, the length of a list or a map, and else 1.
func SizeOf(value ref.Val) int {
	switch v := value.(type) {
	case types.String:
		return len(v)
	case traits.Sizer:
		size, _ := v.Size().(types.Int)
		return int(size)
	}
	return 1
}
