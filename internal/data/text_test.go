package data

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
)

var points = buffer(arrayOf(structOf(field("x", 0, f32), field("y", 4, f32), field("mass", 8, f32))))

func TestHeadersNameFields(t *testing.T) {
	const point = `{"v": [{"x": 1, "y": 2, "mass": 3}]}`
	for _, c := range []struct {
		resource            lockstep.Resource
		text, options, want string
	}{
		{points, "y,x,weight\n2,1,3\n", "", `error: :1: b: the file has no column for "mass", and the shader has no field for "weight"`},
		{points, "y,x,weight\n1,2,3\n", ",skip=1", point},
		{points, "y,x\n2,1\n2,1\n2,1\n", "", `error: no column for "mass"`},
		{points, "y,x,mass,X\n2,1,3,4\n", "", `error: both "x" and "X" name the field x`},
		{points, "a,b,c\n1,2,3\n", "", point},
		{points, "x,y,mass,x,y,mass\n1,2,3,4,5,6\n", "", `{"v": [{"x": 1, "y": 2, "mass": 3}, {"x": 4, "y": 5, "mass": 6}]}`},
		{points, "Mass (kg),Y [m],\"X\"\n3,2,1\n", "", point},
		{points, "mass,y,x\nkg,m,m\n3,2,1\n", "", point},
		{points, "# mass, y, x\n3 2 1\n", "", point},
		{points, "#mass y x\n3,2,1\n", "", point},
		{points, "mass,note,y,x,more\n3,,2,1\n,,,,\n", "", point + ` ! b has no field for these columns, which are passed over: "note", "more"`},
		{points, "mass,y,x\n3,2\n", "", "error: :2: b: this row has 2 values, and the header has 3"},
		{points, "mass,y,x\n3,000,2,1\n", "", "error: this row has 4 values"},
		{points, "mass,y,x\n3,,1\n", "", `error: column 2, "y", is empty`},
		{buffer(particles), "id,y,x\n3,2,1\n", "", `{"v": [{"position": [1, 2], "id": 3}]}`},
		{buffer(particle), "id,position_y,position[0]\n3,2,1\n", "", `{"position": [1, 2], "id": 3}`},
		{buffer(arrayOf(vec(2))), "y,x\n2,1\n", "", `{"v": [[1, 2]]}`},
		{buffer(arrayOf(vec(2))), "x,weight\n1,2\n", "", `{"v": [[1, 2]]}`},
	} {
		expect(t, c.resource, tempFile(t, "a.csv", c.text)+c.options, c.want)
	}
}

func TestMarksBetweenThousands(t *testing.T) {
	const want = `{"v": [1000.5, 2500.25]}`
	for _, c := range [][3]string{
		{"price\n1,000.5\n2,500.25\n", "", `error: :2: b: "1,000.5" is ambiguous`},
		{"1,200.5\n", "", `error: "1,200.5" is ambiguous`},
		{"1,200.5\n2,500.25\n", ",decimal=point", `error: is ambiguous`},
		{"a,b\n1,200.5,7\n2,500.25,8\n", "", `error: is ambiguous`},
		{"1,234,567\n2,345,678\n", "", `error: is ambiguous`},
		{"1 000\n", "", `error: "1 000" is ambiguous`},
		{"unit price\n1 200\n2 500\n", "", `error: "1 200" is ambiguous`},
		{"1 000,5\n2 500,25\n", "", `error: is ambiguous`},
		{"1.000,5\n2.500,25\n", "", `error: is ambiguous`},
		{"0,5 100,25\n", "", `error: "5 100" is not a number`},
		{"1,000.5\n2,500.25\n", ",thousands=comma", want},
		{"1 000.5\n2 500.25\n", ",thousands=space", want},
		{"1 000,5\n2 500,25\n", ",thousands=space,decimal=comma", want},
		{"1.000,5\n2.500,25\n", ",thousands=point", want},
		{"\"1,000.5\"\n\"2,500.25\"\n", "", want},
		{"1.000,5;2.500,25\n", "", want},
		{"1 000,5;2\u202f500,25\n", "", want},
		{"1'000.5\t2,500.25\n", "", want},
		{"1.5\t1,23,4\n", "", `error: "1,23,4" has ","`},
		{"1,000.5\n2,500.25\n", ",thousands=none", `{"v": [1, 0.5, 2, 500.25]}`},
		{"n,price\n1,000.5\n", "", `{"v": [1, 0.5]}`},
		{"1, 200.5\n", "", `{"v": [1, 200.5]}`},
		{"100,200,300\n", "", `{"v": [100, 200, 300]}`},
	} {
		expect(t, buffer(arrayOf(f32)), tempFile(t, "a.csv", c[0])+c[1], c[2])
	}
	expect(t, buffer(arrayOf(vec(2))), tempFile(t, "a.csv", "1,200.5\n2,300.5\n"), `{"v": [[1, 200.5], [2, 300.5]]}`)
	for _, name := range []string{"b.csv", "b.tsv", "b.txt"} {
		integers := buffer(arrayOf(u32))
		content, _ := written(t, mustBind(t, integers, "1,200,3,400,size=2x2"), name)
		expect(t, integers, tempFile(t, name, content), `{"v": [1, 200, 3, 400]}`)
	}
}

func TestEmptyCells(t *testing.T) {
	for _, c := range [][3]string{
		{"v\n1.5\n\n7\n", "", "error: :3: b: the line is empty"},
		{"v\r\n\r\n1.5\r\n7\r\n", "", "error: :2: b: the line is empty"},
		{"1.5;;\n;;\n7;;\n", "", "error: :2: b: the line is empty"},
		{"x\ty\n1.5\t\n\t7\n", "", `error: :2: b: column 2, "y", is empty`},
		{"v\n1.5\n\n7\n", ",empty=skip", `{"v": [1.5, 7]}`},
		{"\nTitle\n\nv\n1.5\n\n# more\n7\n\n\n", "", `{"v": [1.5, 7]}`},
		{"1.5\r\r\n7\r\r\n", "", `{"v": [1.5, 7]}`},
		{"\"a\nb\"\r1.5\rx\r", "", `error: :4: b.v[1]: "x" is not a number`},
		{"1\n\"2\n", "", "error: :2: b: a quotation mark is not closed"},
		{"1\n" + strings.Repeat("2", 1<<20), "", "error: :2: b: a value or heading is longer than the limit"},
	} {
		expect(t, buffer(arrayOf(f32)), tempFile(t, "a.txt", c[0])+c[1], c[2])
	}
}

// longText lays n numbers out in a way, and gives its extension.
func longText(way string, n int, number func(int) string) (text, extension string) {
	var b strings.Builder
	for i := range n {
		x, y := number(3*i), number(3*i+1)
		switch z := number(3*i + 2); way {
		case "column":
			fmt.Fprintf(&b, "%s\r\n%s\r\n%s\r\n", x, y, z)
		case "row", "array":
			fmt.Fprintf(&b, "%s,%s,%s,", x, y, z)
		case "header":
			fmt.Fprintf(&b, "%s,\"%s\",%s\n", z, y, x)
		case "objects":
			fmt.Fprintf(&b, "{\"mass\": %s, \"y\": %s,\n\"x\": %s},", z, y, x)
		}
	}
	switch text = strings.TrimSuffix(b.String(), ","); way {
	case "array", "objects":
		return "[" + text + "]", ".json"
	case "header":
		return "mass,y,x\n" + text, ".csv"
	}
	return text, ".csv"
}

var ways = []string{"column", "row", "header", "array", "objects"}

func TestTextLongerThanAWindow(t *testing.T) {
	const n = chunk / 8
	for _, way := range ways {
		text, extension := longText(way, n, strconv.Itoa)
		v := mustBind(t, points, tempFile(t, "a"+extension, text)).values[0]
		if got := v.form.tree().Scalars; got != 3*n {
			t.Fatalf("%s: got %d values, want %d", way, got, 3*n)
		}
		for i := range 3 * n {
			if v.at(i).float() != float64(i) {
				t.Fatalf("%s: %s is %s", way, v.path(i), v.at(i))
			}
		}
	}
}

func BenchmarkText(b *testing.B) {
	for _, way := range ways {
		b.Run(way, func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			text, extension := longText(way, 1<<18, func(int) string { return fmt.Sprint(random.Float32()) })
			path := tempFile(b, "a"+extension, text)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := bindOne(points, path); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// fuzzFile binds a file to several kinds of resource. What is read must come back from JSON.
func fuzzFile(t *testing.T, name, options, content string) {
	path := tempFile(t, name, content)
	counted := buffer(structOf(field("n", 0, u64), field("items", 16, particles)))
	for _, r := range []lockstep.Resource{buffer(particles), counted, buffer(arrayOf(vec(2))), buffer(arrayOf(f16)), image2D(f32, 0)} {
		set, err := bindOne(r, path+options)
		if err != nil && strings.Contains(err.Error(), errChanged.Error()) {
			t.Fatal("the two passes disagree")
		}
		if err == nil && r.Kind.IsBlock() {
			text, _ := written(t, set, "b.json")
			expect(t, r, tempFile(t, "b.json", text), strings.TrimSpace(text))
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add(uint8(0), "x;y;id\n1,5;2;3\n")
	f.Add(uint8(1), "# id y x\r\n\"1,000.5\" 2 3\r\n\r\n# end")
	f.Add(uint8(2), "id,note,y,x\n1,\"a\"\"\nb\",2,3,,\n")
	f.Fuzz(func(t *testing.T, option uint8, content string) {
		options := []string{"", ",thousands=comma", ",empty=skip", ",decimal=comma,thousands=space", ",skip=1"}
		fuzzFile(t, "a.csv", options[int(option)%len(options)], content)
	})
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"v": [{"position": [1, "NaN"], "id": 3}, [[1, 2], 3]]}`)
	f.Add(`{"items": [[{"id": 3, "po\u0073ition": [1, NaN]}]], "n": 1}`)
	f.Add(`[[[1, 2]], [[3, -4e1]]]`)
	f.Fuzz(func(t *testing.T, content string) { fuzzFile(t, "a.json", "", content) })
}
