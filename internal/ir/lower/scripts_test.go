package lower_test

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/amber"
	"github.com/lockstep/lockstep/amber/ambertest"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// TestScripts runs what glslang makes of whole features, plainly and under the checker.
func TestScripts(t *testing.T) {
	testenv.Tool(t, "glslangValidator")
	for name, options := range map[string]lockstep.Options{"run": {SubgroupSize: 4}, "check": {Check: true, SubgroupSize: 128}} {
		t.Run(name, func(t *testing.T) {
			ambertest.Run(t, "testdata/scripts", amber.Options{Options: options, Timeout: time.Minute})
		})
	}
}
