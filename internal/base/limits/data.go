package limits

const (
	// BufferBytes bounds one buffer or image, so that an offset fits in 31 bits.
	BufferBytes = 1<<31 - 1
	// BoundBytes bounds the sum of the buffers and images that a command binds.
	BoundBytes = 16 << 30
	// DataTextBytes bounds a CSV, TSV, TXT or JSON file.
	DataTextBytes = 4 << 30
	// DataTokenBytes bounds one value, heading or key in such a file.
	DataTokenBytes = 64 << 10
	// DataFields bounds the headings of a table, and the numbers in one item of a structured NumPy array.
	DataFields = 1 << 16
	// NumPyHeaderBytes bounds the header of a NumPy file.
	NumPyHeaderBytes = 1 << 20
	// DataNesting bounds the arrays and objects of a JSON file, and the axes of a NumPy one.
	DataNesting = 1024
	// Workgroups bounds a dispatch in all, so that their count fits in 63 bits.
	Workgroups = 1 << 48
	// Threads bounds those of one dispatch, each of which has a workgroup's memory.
	Threads = 4096
)
