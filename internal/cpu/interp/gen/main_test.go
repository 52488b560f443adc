package main

import (
	"bytes"
	"go/format"
	"os"
	"testing"
)

func TestKernelsAreCurrent(t *testing.T) {
	want, err := format.Source(generate())
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile("../kernels_gen.go")
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got, want) {
		t.Error("kernels_gen.go is stale: run go generate")
	}
}
