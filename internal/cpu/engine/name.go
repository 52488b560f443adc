package engine

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/ir"
)

// InvocationName says which invocation has a local id in the workgroup with an id.
func (j *Job) InvocationName(f *ir.Func, group, local [3]uint32) string {
	return fmt.Sprintf("invocation %s of workgroup %s", coordinates(local, f.Size), coordinates(group, j.Groups))
}

func coordinates(id, size [3]uint32) string {
	switch {
	case size[2] > 1:
		return fmt.Sprintf("(%d, %d, %d)", id[0], id[1], id[2])
	case size[1] > 1:
		return fmt.Sprintf("(%d, %d)", id[0], id[1])
	}
	return fmt.Sprint(id[0])
}
