package data

import (
	"testing"

	"github.com/lockstep/lockstep"
)

func encoded(e lockstep.FloatEncoding, size int) *lockstep.Type {
	t := lockstep.ScalarType(lockstep.KindFloat, size)
	t.Encoding = e
	return t
}

var bf16, e4m3, e5m2 = encoded(lockstep.BFloat16, 2), encoded(lockstep.Float8E4M3, 1), encoded(lockstep.Float8E5M2, 1)

func TestEncodedFloatsSurviveText(t *testing.T) {
	for _, typ := range []*lockstep.Type{bf16, e4m3, e5m2} {
		for bits := range mask(typ) + 1 {
			text := scalar{typ, bits}.String()
			if back, err := parseScalar(typ, text); err != nil || back.bits != bits {
				t.Fatalf("%v %#x is %s, which reads as %#x, %v", typ, bits, text, back.bits, err)
			}
		}
	}
}

func TestEncodedFloatValues(t *testing.T) {
	for _, c := range []struct {
		typ  *lockstep.Type
		text string
		bits uint64
	}{{bf16, "1", 0x3f80}, {bf16, "257", 0x4380}, {e4m3, "448", 0x7e}, {e4m3, "-0.001953125", 0x81}, {e5m2, "57344", 0x7b}, {e5m2, "inf", 0x7c}} {
		if got, err := parseScalar(c.typ, c.text); err != nil || got.bits != c.bits {
			t.Errorf("%s as %v is %#x, %v", c.text, c.typ, got.bits, err)
		}
	}
	for _, text := range []string{"500", "inf"} {
		if _, err := parseScalar(e4m3, text); err == nil {
			t.Errorf("%s fits in %v", text, e4m3)
		}
	}
	if _, err := ofFloat(500).to(e4m3); err == nil {
		t.Errorf("500 converts to %v", e4m3)
	}
}
