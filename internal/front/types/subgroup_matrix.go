package types

import "fmt"

// MatrixUse is the place of a subgroup matrix in a product.
type MatrixUse uint8

// The uses.
const (
	Left MatrixUse = iota
	Right
	Result
)

// MatrixNames gives WGSL's name for the types of each use.
var MatrixNames = []string{"subgroup_matrix_left", "subgroup_matrix_right", "subgroup_matrix_result"}

// MatrixForm describes a subgroup matrix, but for its Elem, which is the scalar that a shader sees for a component.
type MatrixForm struct {
	Use           MatrixUse
	Bytes         bool // the components are integers of 8 bits
	Columns, Rows uint16
}

// SubgroupMatrix returns a matrix that the invocations of a subgroup hold together.
func (s *Set) SubgroupMatrix(scalar *Type, form MatrixForm) *Type {
	return s.intern(shape{Kind: KindSubgroupMatrix, Elem: scalar, Form: form})
}

// HasSubgroupMatrix reports whether t is or contains a subgroup matrix.
func (t *Type) HasSubgroupMatrix() bool { return t.traits&hasSubgroupMatrix != 0 }

// Component returns the name of a subgroup matrix's component type.
func (t *Type) Component() string {
	if t.Form.Bytes {
		return t.Elem.String()[:1] + "8"
	}
	return t.Elem.String()
}

func (t *Type) subgroupMatrixString() string {
	return fmt.Sprintf("%s<%s, %d, %d>", MatrixNames[t.Form.Use], t.Component(), t.Form.Columns, t.Form.Rows)
}
