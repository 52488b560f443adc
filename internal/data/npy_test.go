package data

import (
	"archive/zip"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
)

// npyWith returns a file of a version, with a header as it stands.
func npyWith(version byte, header string, values ...any) string {
	content := binary.LittleEndian.AppendUint32([]byte(npyMagic+string([]byte{version, 0})), uint32(len(header)))
	if version == 1 {
		content = content[:len(content)-2]
	}
	content = append(content, header...)
	for _, value := range values {
		content, _ = binary.Append(content, binary.LittleEndian, value)
	}
	return string(content)
}

func TestNPYHeadersOfAnySpelling(t *testing.T) {
	for _, header := range []string{
		`{'shape': (2,), 'fortran_order': False, 'descr': '<f4'}`,
		`{"descr":"<f4","fortran_order":False,"shape":(1,2)}`,
		"  { u'descr' : 'float32' ,\n\t'fortran_order' : True , 'shape' : ( 2L , ) , }   \n",
		`{'descr': '\x3cf', 'fortran_order': False, 'shape': (2, 1, ), }`,
		`{'descr': ('<f4', (2,)), 'fortran_order': False, 'shape': ()}`,
	} {
		for version := range byte(3) {
			expect(t, buffer(arrayOf(f32)), tempFile(t, "a.npy", npyWith(version+1, header, []float32{1, 2})), `{"v": [1, 2]}`)
		}
	}
	for header, want := range map[string]string{
		`{'descr': '<f4', 'shape': ()}`:                               "header is damaged",
		`{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}`:    "header is damaged",
		`{'descr': '<f4', 'fortran_order': False, 'shape': ()} 1`:     "header is damaged",
		`{'descr': '|O', 'fortran_order': False, 'shape': ()}`:        `the dtype "|O"`,
		`{'descr': ('f', 9999999), 'fortran_order':False,'shape':()}`: "more than the limit",
		strings.Repeat("(", 9999):                                     "header is damaged",
	} {
		expect(t, buffer(arrayOf(f32)), tempFile(t, "a.npy", npyWith(1, header, float32(1))), "error: "+want)
	}
}

func structured(descr string, values ...any) string {
	return npyWith(3, "{'descr': "+descr+", 'fortran_order': False, 'shape': (1,)}", values...)
}

func TestStructuredNPY(t *testing.T) {
	const want = `{"v": [{"position": [1, 2], "id": 3}]}`
	for content, want := range map[string]string{
		structured(`[('id', 'u1'), ('', '|V3'), ('position', '<f8', (2,))]`, []byte{3, 9, 9, 9}, []float64{1, 2}):         want,
		structured(`[('id', '>u2'), (('a title', 'position'), [('y', 'f'), ('x', 'f')])]`, []byte{0, 3}, []float32{2, 1}): want,
		structured(`[('f0', '<c8'), ('f1', '<i4')]`, complex64(1+2i), int32(3)):                                           want,
		structured(`[('größe', '<U2'), ('x', 'b'), ('y', 'b'), ('id', 'b')]`, []rune("ab"), []byte{1, 2, 3}): want +
			` ! b has no field for these columns, which are passed over: "größe"`,
		structured(`[('y', 'b'), ('x', 'b'), ('key', 'b')]`, []byte{2, 1, 3}): `error: no column for "id"`,
		structured(`[('x', 'b'), ('y', 'b'), ('id', 'S1')]`, []byte{1, 2, 3}): `error: the dtype "S1"`,
	} {
		expect(t, buffer(particles), tempFile(t, "a.npy", content), want)
	}
}

func npzFile(names ...string) string {
	var content strings.Builder
	archive := zip.NewWriter(&content)
	for i, name := range names {
		member, _ := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy"})
		member.Write([]byte(npyFile("|u1", false, "(2,)", 'A', uint8('A'+i))))
	}
	archive.Close()
	return content.String()
}

func TestNPZ(t *testing.T) {
	for _, c := range [][3]string{
		{npzFile("arr_0"), "", `{"v": [65, 65]}`},
		{npzFile("a", "b"), "", `{"v": [65, 66]}`},
		{npzFile("a", "b", "c"), ",array=c", `{"v": [65, 67]}`},
		{npzFile("p", "q"), "", `error: has no array "b"; it has "p", "q"`},
		{strings.Replace(npzFile("b"), "\nAA", "\nAB", 1), "", "error: checksum"},
		{"PK", "", "error: not a NumPy archive"},
	} {
		expect(t, buffer(arrayOf(u8)), tempFile(t, "a.npz", c[0])+c[1], c[2])
	}
}

func FuzzNPYHeader(f *testing.F) {
	f.Add(`{'descr': [('id', '>u2'), ('', '|V2'), ("position", 'f2', (2,))], 'fortran_order': True, 'shape': (2L,)}`, uint8(16))
	f.Add(`{'descr': '<c8', 'fortran_order': False, 'shape': (1, 2), }`, uint8(16))
	f.Fuzz(func(t *testing.T, header string, size uint8) {
		fuzzFile(t, "a.npy", "", npyWith(2, header, make([]byte, size)))
	})
}

func TestWideNumbersAreConvertedAcrossReads(t *testing.T) {
	const count = 20000
	wide := mustBind(t, buffer(arrayOf(f64)), fmt.Sprint("iota:", count))
	content, _ := written(t, wide, "a.npy")
	path := tempFile(t, "a.npy", content)
	counted := buffer(structOf(field("n", 0, u32), field("items", 16, arrayOf(u32))))
	v := mustBind(t, counted, "n=7,items="+path).values[0]
	for i := range count {
		if got := v.at(1 + i).bits; got != uint64(i) {
			t.Fatalf("item %d is %d", i, got)
		}
	}
	expect(t, buffer(arrayOf(u8)), path, "error: [256]: 256 does not fit")
	if warnings := mustBind(t, buffer(arrayOf(f16)), path).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0].Message, "[2049] on") {
		t.Errorf("got the warnings %v", warnings)
	}
}
