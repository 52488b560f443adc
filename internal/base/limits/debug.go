package limits

// ExpressionBytes bounds an element's name or a debugger's condition, and so its nesting.
const ExpressionBytes = 4096
