package data

import "testing"

func TestAbsoluteAndRelativeTolerance(t *testing.T) {
	for _, c := range []struct {
		reference, other string
		tolerance        Tolerance
		count            int
	}{
		{"0,1", "1e-9,1.5", Tolerance{Absolute: 1e-6}, 1},
		{"0,100", "1e-9,101", Tolerance{Relative: 0.01}, 1},
		{"4,2", "2,4", Tolerance{Relative: 0.5}, 1}, // it scales with the reference alone
		{"8", "11", Tolerance{Absolute: 1, Relative: 0.25}, 0},
		{"inf,inf,1,nan,nan", "inf,1,inf,nan,1", Tolerance{Absolute: 1e300, Relative: 1e300}, 3},
		{"0,1e30", "1e-9,1.0000001e30", Tolerance{Absolute: 1e-6, ULP: 2}, 0},
	} {
		floats := buffer(arrayOf(f32))
		if got := Compare(mustBind(t, floats, c.reference), mustBind(t, floats, c.other), c.tolerance)[0]; got.Count != c.count {
			t.Errorf("%s and %s within %+v: %d differ, want %d", c.reference, c.other, c.tolerance, got.Count, c.count)
		}
	}
	integers := buffer(arrayOf(i32))
	if got := Compare(mustBind(t, integers, "5"), mustBind(t, integers, "6"), Tolerance{Absolute: 9})[0]; got.Count != 1 {
		t.Error("integers must be the same at any tolerance")
	}
}
