package limits

// GroupDecorations is the most decorations that a module's decoration groups
// may expand to. Their number is the product of two lists' lengths.
const GroupDecorations = 1 << 20
