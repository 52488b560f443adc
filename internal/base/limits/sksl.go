package limits

// SourceOverloads is the number of functions of one name in an SkSL program.
const SourceOverloads = 255
