package example

import (
	"iter"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

const (
	// maxPatternSteps limits the search through one pattern.
	maxPatternSteps = 2_000_000

	// preferredRunes are tried in this order, so that a match is easy to read.
	preferredRunes = "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ-_./:@+= "
)

// A thread is one way through a compiled pattern.
type thread struct {
	pc uint32

	// ended is set once the thread has passed a $.
	ended bool
	last  *consumed
}

// consumed is a list, last first, of the instructions that took a character.
type consumed struct {
	inst *syntax.Inst
	prev *consumed
}

// matches yields strings of least to most characters that match a pattern,
// shortest first. It walks all ways through the pattern at once, a character at
// a time. Word boundaries are not followed, so the caller checks each string.
func matches(pattern string, least, most int) iter.Seq[string] {
	return func(yield func(string) bool) {
		// A pattern matches anywhere in a string, unless it is anchored.
		parsed, err := syntax.Parse(`(?:`+pattern+`)(?s:.*)|(?s:.*)(?:`+pattern+`)`, syntax.Perl)
		if err != nil {
			return
		}
		prog, err := syntax.Compile(parsed.Simplify())
		if err != nil {
			return
		}
		threads := []thread{{pc: uint32(prog.Start)}}
		for length, steps := 0, 0; length <= most && len(threads) > 0 && steps < maxPatternSteps; length++ {
			w := walk{prog: prog, atStart: length == 0, seen: map[thread]bool{}}
			for _, t := range threads {
				w.follow(t)
			}
			if w.match != nil && length >= least && !spell(w.match.last, yield) {
				return
			}
			threads, steps = w.next, steps+len(w.seen)
		}
	}
}

// A walk advances threads by one character.
type walk struct {
	prog    *syntax.Prog
	atStart bool
	seen    map[thread]bool

	next  []thread
	match *thread
}

func (w *walk) follow(t thread) {
	state := thread{pc: t.pc, ended: t.ended}
	if w.seen[state] {
		return
	}
	w.seen[state] = true
	inst := &w.prog.Inst[t.pc]
	out := thread{inst.Out, t.ended, t.last}
	switch inst.Op {
	case syntax.InstFail:
	case syntax.InstMatch:
		if w.match == nil {
			w.match = &t
		}
	case syntax.InstAlt, syntax.InstAltMatch:
		w.follow(out)
		w.follow(thread{inst.Arg, t.ended, t.last})
	case syntax.InstCapture, syntax.InstNop:
		w.follow(out)
	case syntax.InstEmptyWidth:
		op := syntax.EmptyOp(inst.Arg)
		out.ended = out.ended || op&(syntax.EmptyEndText|syntax.EmptyEndLine) != 0
		if w.atStart || op&(syntax.EmptyBeginText|syntax.EmptyBeginLine) == 0 {
			w.follow(out)
		}
	default:
		if !t.ended && len(inst.Rune) > 0 {
			w.next = append(w.next, thread{pc: inst.Out, last: &consumed{inst, t.last}})
		}
	}
}

// spellings is how many strings are yielded for one length.
const spellings = 40

// spell yields strings that the instructions take, counting up from the end.
func spell(last *consumed, yield func(string) bool) bool {
	var choices [][]rune
	known := map[*syntax.Inst][]rune{}
	for c := last; c != nil; c = c.prev {
		if known[c.inst] == nil {
			known[c.inst] = runesFor(c.inst)
		}
		choices = append(choices, known[c.inst])
	}
	for n := range spellings {
		text := make([]rune, len(choices))
		for i, runes := range choices {
			text[i], n = runes[n%len(runes)], n/len(runes)
		}
		if n > 0 {
			break
		}
		slices.Reverse(text)
		if !yield(string(text)) {
			return false
		}
	}
	return true
}

func runesFor(inst *syntax.Inst) []rune {
	runes := slices.DeleteFunc([]rune(preferredRunes), func(r rune) bool { return !inst.MatchRune(r) })
	if len(runes) > 0 {
		return runes
	}
	// Rune holds one character, or the ends of ranges.
	for _, end := range inst.Rune {
		for _, r := range []rune{end, end + 1, '!'} {
			if unicode.IsPrint(r) && inst.MatchRune(r) {
				return []rune{r}
			}
		}
	}
	return inst.Rune[:1]
}

// splices yields strings that begin or end like sample and hold match, for a
// value that has to fit a format or a second pattern too.
func splices(sample, match string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range sample + " " {
			if !yield(sample[:i]+match) || !yield(match+sample[i:]) || !yield(sample[:i]+match+sample[i:]) {
				return
			}
		}
	}
}

// fit pads or cuts ASCII text to a length from least to most.
func fit(text string, least, most int) string {
	if len(text) < least {
		return text + strings.Repeat("x", least-len(text))
	}
	return text[:min(len(text), most)]
}
