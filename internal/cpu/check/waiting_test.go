package check

import "testing"

func TestOnlyWaitsTakeOneThread(t *testing.T) {
	const atomic = " buffer flags=atomic scope=device"
	for body, want := range map[string]bool{
		"vseen = load 2, 0, 0 buffer flags=coherent scope=device":     true,
		"vseen = load 2, 0, 0 buffer":                                 false,
		"vseen = atomic or 2, 0, 0, 4" + atomic:                       true,
		"vseen = atomic compareexchange 2, 0, 0, 2, 1" + atomic:       true,
		"vseen = atomic compareexchange 2, 0, 0, vid, vlast" + atomic: false, // a retry
		"vseen = atomic compareexchange 2, vlast, 0, vid, 0" + atomic: false, // a probe of a table
		"vseen = atomic add 2, 0, 0, 1" + atomic:                      false, // a queue
	} {
		f := parse(t, "loop L1 vlast = 0 {\n"+body+`
			vagain:bool = ult vseen, 9
			if L2 vagain {
				repeat L1 vseen
			}
			exit L1
		}`)
		if got := spinsOnBuffer(f); got != want {
			t.Errorf("%s: got %v", body, got)
		}
	}
}
