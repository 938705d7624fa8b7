package object

// LabelFunctionRuntime marks every object that Tenon makes in order to run
// functions. Its value is the name of the runtime that it is part of.
const LabelFunctionRuntime = TenonPrefix + "function-runtime"
