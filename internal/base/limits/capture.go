package limits

// What "lockstep exec --capture" saves.
const (
	// CapturesOfAFinding is how many dispatches a process saves for one finding, which
	// may recur in millions.
	CapturesOfAFinding = 8
	// CapturedAddresses is how many device addresses are followed in one dispatch.
	CapturedAddresses = 256
)
