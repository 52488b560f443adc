package alloc

import "sync"

// MachineMemory returns about how many bytes this process can have at most.
var MachineMemory = sync.OnceValue(machineMemory)

// unknownMemory stands for that of a machine that will not say.
const unknownMemory = 8 << 30
