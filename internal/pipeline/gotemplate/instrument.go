package gotemplate

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// text/template cannot be interrupted, so calls to these hooks are written into
// the parse tree. A template cannot call them: they are unknown when it is parsed.
const (
	hookEnter    = "_enter"
	hookLeave    = "_leave"
	hookRange    = "_range"
	hookPrint    = "_print"
	hookArgument = "_argument"
)

// hookSteps is the price of a turn of a loop, or of a call, with an empty body.
const hookSteps = 5

// hooks returns the hooks. They fail with abortOn, because text/template allocates for each result of a call.
func (in *instance) hooks() template.FuncMap {
	return template.FuncMap{
		hookEnter: func(steps, levels int) string {
			if in.nesting += levels; in.nesting > maxNesting {
				abortOn(errTooNested)
			}
			abortOn(in.spend(float64(steps)))
			return ""
		},
		hookLeave: func(levels int) string {
			in.nesting -= levels
			return ""
		},
		hookRange: func(over any) any {
			// A dict is sorted first, even if the loop then breaks.
			if v := reflect.ValueOf(over); v.Kind() == reflect.Map {
				abortOn(in.spend(float64(hookSteps * v.Len())))
			}
			return over
		},
		hookPrint: func(value any) any {
			_, err := in.visit(value)
			abortOn(err)
			t := in.traceValue(value)
			abortOn(in.out.expect(t))
			if _, isText := value.(string); isText || t.text == "" {
				return normalized(value)
			}
			return t.text
		},
		// Methods, such as a time's Format, cannot be wrapped. Small arguments
		// keep their results small.
		hookArgument: func(value any) any {
			size, err := in.visit(value)
			abortOn(err)
			if size > maxMethodArgument {
				abortOn(errLongArgument)
			}
			return value
		},
	}
}

// usage records the functions, literals and secrets that a template uses.
type usage struct {
	functions map[string]bool
	// literals holds the strings in its actions.
	literals map[identity]bool
	// readsSecrets says that it mentions connection details.
	readsSecrets bool
	// mutates says that it calls one of the mutatingFunctions.
	mutates bool
	// names holds the fields and strings that it mentions, and lookups the fields that it takes from .observed.
	// That includes "" if it uses .observed whole.
	names, lookups map[string]bool
}

// own returns a value of the request as the template may have it: a copy, if it could change it.
func (u *usage) own(value any) any {
	if u.mutates {
		return object.Clone(value)
	}
	return normalized(value)
}

// instrument meters one template, and returns false if it nests too deeply.
func (u *usage) instrument(root *parse.ListNode) bool {
	w := &walker{usage: u}
	w.walk(root, 1)
	enter := action(root.Pos, hookEnter, hookSteps+w.nodes, w.height)
	root.Nodes = slices.Concat([]parse.Node{enter}, root.Nodes, []parse.Node{action(root.Pos, hookLeave, w.height)})
	return w.height <= maxNesting
}

type walker struct {
	*usage
	// nodes counts those outside the bodies of loops, which pay for themselves.
	nodes  int
	height int
}

func (w *walker) walk(node parse.Node, level int) {
	if w.height = max(w.height, level); level > maxNesting {
		return
	}
	w.nodes++
	switch n := node.(type) {
	case *parse.ListNode:
		for _, child := range n.Nodes {
			w.walk(child, level)
		}
	case *parse.ActionNode:
		w.pipe(n.Pipe, level)
		if len(n.Pipe.Decl) == 0 {
			n.Pipe.Cmds = append(n.Pipe.Cmds, call(n.Pos, hookPrint))
		}
	case *parse.IfNode:
		w.branch(&n.BranchNode, level)
	case *parse.WithNode:
		w.branch(&n.BranchNode, level)
	case *parse.RangeNode:
		w.branch(&n.BranchNode, level)
	case *parse.TemplateNode:
		if n.Pipe != nil {
			w.pipe(n.Pipe, level)
		}
	case *parse.PipeNode:
		w.pipe(n, level+1)
	case *parse.ChainNode:
		w.walk(n.Node, level)
		w.mention(n.Field...)
	case *parse.FieldNode:
		w.mention(n.Ident...)
	case *parse.VariableNode:
		w.mention(n.Ident[1:]...)
	case *parse.StringNode:
		w.mention(n.Text)
		// The copy shares its bytes with no other string.
		n.Text = strings.Clone(n.Text)
		w.literals[identify(n.Text)] = true
	case *parse.IdentifierNode:
		w.functions[n.Ident] = true
		w.mutates = w.mutates || slices.Contains(mutatingFunctions, n.Ident)
		w.readsSecrets = w.readsSecrets || n.Ident == "getComposedConnectionDetails"
	}
}

func (w *walker) mention(names ...string) {
	w.nodes += len(names)
	for i, name := range names {
		w.names[name] = true
		if name == "observed" {
			w.lookups[append(names[i+1:len(names):len(names)], "")[0]] = true
		}
	}
	w.readsSecrets = w.readsSecrets || slices.ContainsFunc(names, func(s string) bool {
		return strings.Contains(s, "connectionDetails")
	})
}

func (w *walker) branch(n *parse.BranchNode, level int) {
	w.pipe(n.Pipe, level)
	if n.ElseList != nil {
		w.walk(n.ElseList, level+1)
	}
	if n.NodeType != parse.NodeRange {
		w.walk(n.List, level+1)
		return
	}
	outside := w.nodes
	w.walk(n.List, level+rangeLevels)
	n.Pipe.Cmds = append(n.Pipe.Cmds, call(n.Pos, hookRange))
	n.List.Nodes = slices.Insert(n.List.Nodes, 0, action(n.Pos, hookEnter, hookSteps+w.nodes-outside, 0))
	w.nodes = outside
}

func (w *walker) pipe(n *parse.PipeNode, level int) {
	var commands []*parse.CommandNode
	for i, command := range n.Cmds {
		for _, arg := range command.Args {
			w.walk(arg, level)
		}
		// Whatever takes arguments and is not a function is a method.
		if command.Args[0].Type() != parse.NodeIdentifier {
			guardArguments(command)
			if i > 0 {
				commands = append(commands, call(command.Pos, hookArgument))
			}
		}
		commands = append(commands, command)
	}
	n.Cmds = commands
}

func guardArguments(method *parse.CommandNode) {
	for i, arg := range method.Args {
		// A constant takes its type from the parameter, so it must stay in place.
		if t := arg.Type(); i > 0 && t != parse.NodeNumber && t != parse.NodeBool && t != parse.NodeNil {
			method.Args[i] = pipeline(call(arg.Position(), hookArgument, arg))
		}
	}
}

func action(at parse.Pos, hook string, numbers ...int) parse.Node {
	var args []parse.Node
	for _, n := range numbers {
		args = append(args, &parse.NumberNode{
			NodeType: parse.NodeNumber, Pos: at, IsInt: true, Int64: int64(n), Text: strconv.Itoa(n),
		})
	}
	return &parse.ActionNode{NodeType: parse.NodeAction, Pos: at, Pipe: pipeline(call(at, hook, args...))}
}

func pipeline(command *parse.CommandNode) *parse.PipeNode {
	return &parse.PipeNode{NodeType: parse.NodePipe, Pos: command.Pos, Cmds: []*parse.CommandNode{command}}
}

func call(at parse.Pos, hook string, args ...parse.Node) *parse.CommandNode {
	return &parse.CommandNode{
		NodeType: parse.NodeCommand, Pos: at, Args: append([]parse.Node{parse.NewIdentifier(hook).SetPos(at)}, args...),
	}
}
