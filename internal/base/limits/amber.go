package limits

const (
	// ScriptMemory bounds the bytes in all the buffers and images of one script.
	ScriptMemory = 4 << 30
	// ScriptScalars bounds the scalars in all the STRUCTs of one script, whose
	// nesting could double them on every line.
	ScriptScalars = 1 << 20
)
