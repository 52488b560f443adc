package limits

// SourceBytes bounds a shader or script file, and one shader of a dEQP log. A
// log itself is read as a stream and may be of any size.
const SourceBytes = 256 << 20
