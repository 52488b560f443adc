package limits

// ThreadBytes bounds all that the JIT keeps for one workgroup. It keeps every
// offset, and the sum of any two, in an int32.
const ThreadBytes = 1 << 30
