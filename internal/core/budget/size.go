package budget

// These are the bytes that Go takes for the parts of a decoded document.
const (
	// ValueSize is for a value's place in a list or a map, and its own header.
	ValueSize = 32
	// SmallMapSize is for a map of one to smallMapEntries entries.
	SmallMapSize = 336

	emptyMapSize    = 48
	smallMapEntries = 8
	// entrySize is what an entry of a larger map takes beside its ValueSize.
	entrySize = 48
)

// MapSize returns the bytes of a map with n entries, without its keys and values.
func MapSize(n int) int {
	switch {
	case n == 0:
		return emptyMapSize
	case n <= smallMapEntries:
		return SmallMapSize
	}
	return SmallMapSize + n*entrySize
}

// SizeOf returns about how many bytes a copy of a decoded document takes.
func SizeOf(value any) int {
	size := ValueSize
	switch v := value.(type) {
	case string:
		size += len(v)
	case []any:
		for _, item := range v {
			size += SizeOf(item)
		}
	case map[string]any:
		size += MapSize(len(v))
		for key, member := range v {
			size += len(key) + SizeOf(member)
		}
	}
	return size
}

// An Extent is how much a JSON text holds.
type Extent struct {
	// Values counts objects, arrays and scalars, and Depth their levels of nesting.
	Values, Depth int
	// Size is about what SizeOf would say of the decoded text.
	Size int
}

// MeasureJSON counts without allocating, which a decoder's tokens cannot do. For
// text that is not JSON, the Extent covers what a decoder would build before it fails.
func MeasureJSON[T string | []byte](text T) Extent {
	e, depth := Extent{Values: 1}, 0
	// previous is the last byte of the last token.
	var previous byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c <= ' ' {
			continue
		}
		if previous == '{' && c != '}' {
			e.Values, e.Size = e.Values+1, e.Size+SmallMapSize-emptyMapSize
		} else if previous == '[' && c != ']' || c == ',' {
			e.Values++
		}
		switch previous = c; c {
		case '{':
			e.Size += emptyMapSize
			fallthrough
		case '[':
			depth++
			e.Depth = max(e.Depth, depth)
		case '}', ']':
			depth--
		case ':':
			// Only an entry of a large map takes entrySize.
			e.Size += entrySize / 2
		case '"':
			start := i + 1
			for i = start; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			e.Size += i - start
		}
	}
	e.Size += e.Values * ValueSize
	return e
}
