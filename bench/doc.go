// Package bench holds benchmarks of the whole product, and kernels in more styles
// than the shared suite has. Each benchmark reports a ratio of two things that
// it measures in one run. docs/performance.md has the figures.
package bench
