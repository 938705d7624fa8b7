package object

import (
	"encoding/json"
	"slices"
	"strconv"
)

// AppendJSON appends exactly what json.Marshal returns for a document. It walks the
// types that documents are made of without reflection.
func AppendJSON(out []byte, value any) ([]byte, error) {
	switch v := value.(type) {
	case string:
		return appendString(out, v), nil
	case bool:
		return strconv.AppendBool(out, v), nil
	case int64:
		return strconv.AppendInt(out, v, 10), nil
	case map[string]any:
		if v != nil {
			return appendObject(out, v)
		}
	case []any:
		if v != nil {
			return appendList(out, v)
		}
	}
	data, err := json.Marshal(value)
	return append(out, data...), err
}

func appendObject(out []byte, object map[string]any) (_ []byte, err error) {
	names := make([]string, 0, 16)
	for name := range object {
		names = append(names, name)
	}
	slices.Sort(names)
	out = append(out, '{')
	for i, name := range names {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = AppendJSON(append(appendString(out, name), ':'), object[name]); err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

func appendList(out []byte, list []any) (_ []byte, err error) {
	out = append(out, '[')
	for i, item := range list {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = AppendJSON(out, item); err != nil {
			return nil, err
		}
	}
	return append(out, ']'), nil
}

func appendString(out []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			quoted, _ := json.Marshal(text) // A string cannot fail.
			return append(out, quoted...)
		}
	}
	return append(append(append(out, '"'), text...), '"')
}
