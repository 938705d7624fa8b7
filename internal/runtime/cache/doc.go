// Package cache is the engine's view of objects whose kinds are known only at
// run time. It shares one watch among everyone who needs the same objects,
// holds them compactly, and folds the response to each write into the view, so
// that a writer never acts on a state older than its own last write.
package cache
