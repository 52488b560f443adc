package limits

// Allocations is the most that a CPU device has at once.
const Allocations = 1 << 20
