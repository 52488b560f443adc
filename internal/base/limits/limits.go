// Package limits states how much lockstep accepts. Each limit lies above what
// real shaders need, and docs/limits.md lists them all. Input past one is
// refused before time or memory is spent on it.
package limits

// ContextBytes is the longest file that is read again to show the lines around
// a diagnostic.
const ContextBytes = 16 << 20
