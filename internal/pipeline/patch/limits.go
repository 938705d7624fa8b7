package patch

// Limits keep one Composition, or one composite, from exhausting the process.
const (
	// maxIndex is the highest array index that a patch may write.
	maxIndex = 1024
	// maxPathLength also bounds how deeply a path nests.
	maxPathLength = 1024
	// maxPatches counts one step's patches, with patch sets written out.
	maxPatches = 100_000
	// maxWidth is the largest width or precision in a format string.
	maxWidth = 1024
	// maxValueSize is in bytes. It is more than the API server stores in one
	// object.
	maxValueSize = 2 << 20
	// maxQuote is the most bytes of someone else's text in a message.
	maxQuote = 400
)
