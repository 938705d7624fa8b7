package manifest

import "bytes"

// maxBroken is how many documents of one file may be broken before the rest of
// it is given up.
const maxBroken = 20

// parseEachDocument is for a file that does not parse as a whole. It parses the
// documents separately, so that one error hides neither the others nor their errors.
func (f *file) parseEachDocument(whole error) []Document {
	var all []Document
	broken, size := 0, 0
	for first := 0; first < len(f.lineStarts) && broken < maxBroken && size <= MaxBytes; {
		next, end := f.nextMarker(first)
		part := newFile(f.name, f.text[f.lineStarts[first]:end], f.reader)
		// The limit on aliases holds for the file, however it is cut.
		part.base, part.size = first, size
		first = next
		// A directive belongs to the document after it, which parses without.
		if bytes.HasPrefix(part.text, []byte("%")) {
			continue
		}
		values, err := part.values()
		size = part.size
		if err != nil {
			broken++
			_ = f.reader.fail(f.name, err)
		}
		docs, _ := part.allDocuments(values)
		all = append(all, docs...)
	}
	if broken == 0 {
		_ = f.reader.fail(f.name, whole)
	}
	return all
}

// nextMarker returns the index and the offset of the first line after the given
// one that starts a document. YAML allows such a line nowhere else.
func (f *file) nextMarker(after int) (line, offset int) {
	for line = after + 1; line < len(f.lineStarts); line++ {
		rest, ok := bytes.CutPrefix(f.text[f.lineStarts[line]:], []byte("---"))
		if ok && (len(rest) == 0 || bytes.ContainsAny(rest[:1], " \t\r\n")) {
			return line, f.lineStarts[line]
		}
	}
	return line, len(f.text)
}
