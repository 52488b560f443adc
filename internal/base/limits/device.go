package limits

// Allocations is the most that a CPU device has at once.
const Allocations = 1 << 20

// ResidentWorkgroups is how many workgroups of a dispatch can wait for each other.
const ResidentWorkgroups = 1024
