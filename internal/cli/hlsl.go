package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep"
)

// addHLSLFlags adds the flags that DXC has under the same names.
func addHLSLFlags(cmd *cobra.Command, options *lockstep.HLSLOptions) {
	flags := cmd.Flags()
	for _, class := range []byte("btsu") {
		usage := fmt.Sprintf("add `N[,SPACE]` to HLSL's %c registers (default: in all spaces)", class)
		flags.Func(fmt.Sprintf("fvk-%c-shift", class), usage, func(text string) error {
			shift, err := parseShift(class, text)
			options.Shifts = append(options.Shifts, shift)
			return err
		})
	}
	flags.BoolVar(&options.DXLayout, "fvk-use-dx-layout", false, "pack HLSL's structured buffers as Direct3D does")
	flags.BoolVar(&options.Enable16BitTypes, "enable-16bit-types", false, "give HLSL's half 16 bits")
}

func parseShift(class byte, text string) (lockstep.RegisterShift, error) {
	amount, space, hasSpace := strings.Cut(text, ",")
	shift := lockstep.RegisterShift{Class: class, AllSpaces: !hasSpace || space == "all"}
	by, err := strconv.ParseUint(amount, 10, 32)
	if shift.By = uint32(by); err == nil && !shift.AllSpaces {
		var n uint64
		n, err = strconv.ParseUint(space, 10, 32)
		shift.Space = uint32(n)
	}
	if err != nil {
		return shift, errors.New("a shift is N, N,SPACE or N,all, such as 100 or 100,1")
	}
	return shift, nil
}

// hlslArguments returns the arguments that ask for some options.
func hlslArguments(options lockstep.HLSLOptions) (words []string) {
	for _, shift := range options.Shifts {
		word := fmt.Sprintf("--fvk-%c-shift %d", shift.Class, shift.By)
		if !shift.AllSpaces {
			word += fmt.Sprint(",", shift.Space)
		}
		words = append(words, word)
	}
	if options.DXLayout {
		words = append(words, "--fvk-use-dx-layout")
	}
	if options.Enable16BitTypes {
		words = append(words, "--enable-16bit-types")
	}
	return words
}
