package lockstep_test

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/spirv"
)

func TestEachKindOfFindingHasAConstant(t *testing.T) {
	source := string(must(os.ReadFile("finding.go")))
	for _, kind := range diag.Kinds {
		if !strings.Contains(source, "= "+strconv.Quote(string(kind))) {
			t.Errorf("finding.go lacks %s", kind)
		}
	}
}

func TestAnErrorIsFoundAsEitherPublicType(t *testing.T) {
	const text = "OpCapability Shader\nOpNonsense"
	_, fromRoot := lockstep.Parse(t.Context(), "k.spvasm", []byte(text), lockstep.LoadOptions{})
	if e, ok := fromRoot.(*lockstep.Error); !ok || e.Class != lockstep.Invalid || e.Diagnostics[0].Line != 2 {
		t.Fatalf("Parse gave %#v", fromRoot)
	}
	asSPIRV, ok := errors.AsType[*spirv.Error](fromRoot)
	if !ok || asSPIRV.Error() != fromRoot.Error() {
		t.Fatalf("as an error of spirv, it is %v", asSPIRV)
	}
	if back, ok := errors.AsType[*lockstep.Error](asSPIRV); !ok || back.Error() != fromRoot.Error() {
		t.Errorf("that, as an error of lockstep, is %v", back)
	}
}

func TestClassesHaveTheirInternalValues(t *testing.T) {
	for public, internal := range map[lockstep.Class]diag.Class{
		lockstep.Invalid: diag.Invalid, lockstep.Unsupported: diag.Unsupported, lockstep.Limit: diag.Limit,
		lockstep.Internal: diag.Internal, lockstep.Usage: diag.Usage,
	} {
		if diag.Class(public) != internal {
			t.Errorf("class %d stands for %d", public, internal)
		}
	}
}

func TestAnUnknownFormatHasNoTexels(t *testing.T) {
	for _, f := range []lockstep.Format{0, 1, 999} {
		f.Pack(nil, [4]float64{})
		if f.Valid() || f.Size() != 0 || f.Channels() != 0 || f.Unpack(nil) != [4]float64{3: 1} || f.Short() == "" {
			t.Errorf("%v is taken for a format", f)
		}
	}
}
