// Package soak tests Tenon's real processes under random changes and faults,
// against a model that shares no code with the engine.
//
// A seed decides a plan of operations. Each changes the model, and is then sent
// to the cluster without waiting for its effect. An object log follows every object
// by UID meanwhile, and notes each deletion that the model does not allow.
// After each round the cluster must come to hold exactly what the model wants.
package soak
