package qpa

import (
	"encoding/xml"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func section(name, body string) string {
	return fmt.Sprintf(" <Section Name=%q Description=\"Program: %s\">\n  <ShaderProgram LinkStatus=\"OK\">\n%s\n</ShaderProgram>\n </Section>\n", name, name, body)
}

func stage(element, text string) string {
	return fmt.Sprintf("<%s CompileStatus=\"OK\">\n<ShaderSource>%s</ShaderSource>\n<InfoLog></InfoLog></%[1]s>", element, text)
}

func assembly(text string) string { return "<SpirVAssemblySource>" + text + "</SpirVAssemblySource>" }

func testCase(name, body string) string {
	return "\n#beginTestCaseResult " + name + "\n<?xml version=\"1.0\"?>\n<TestCaseResult CasePath=\"" + name + "\">\n" + body + "</TestCaseResult>\n\n#endTestCaseResult\n"
}

var sample = "#beginSession\n" +
	testCase("a.glsl", section("comp", stage("ComputeShader", "#version 450\nif (a &lt; b &amp;&amp; c) \xff"))) +
	testCase("a.graphics", section("vert", stage("VertexShader", "#version 450"))+assembly("OpEntryPoint Vertex")) +
	testCase("a.both", section("comp", stage("ComputeShader", "#version 450"))+assembly("OpEntryPoint GLCompute &quot;main&quot;")) +
	testCase("a.two", section("x", assembly("GLCompute 1"))+section("y", assembly("GLCompute 2"))) +
	"#beginTestCaseResult a.crash\n<SpirVAssemblySource>GLCompute 3\n#terminateTestCaseResult Crash\n" +
	testCase("a.long", "<Image>"+strings.Repeat("A", 1<<17)+"</Image>\n"+assembly("GLCompute 4"))

func TestPrograms(t *testing.T) {
	want := []string{
		"a.glsl false false #version 450\nif (a < b && c) \xff",
		`a.both true false OpEntryPoint GLCompute "main"`,
		"a.two:x true false GLCompute 1",
		"a.two:y true false GLCompute 2",
		"a.crash true true GLCompute 3\n",
		"a.long true false GLCompute 4",
	}
	for _, log := range []string{sample, strings.ReplaceAll(sample, "\n", "\r\n")} {
		var got []string
		lines := strings.Split(log, "\n")
		for p, err := range Programs(strings.NewReader(log)) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, fmt.Sprintf("%s %t %t %s", p.Name, p.Assembly, p.Cut, p.Text()))
			if !strings.Contains(lines[p.Line-1], "Source>"+p.Text()[:8]) {
				t.Errorf("%s is not on line %d: %q", p.Name, p.Line, lines[p.Line-1])
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	}
}

func TestLogIsNotHeldInMemory(t *testing.T) {
	const cases = 1000
	one := testCase("a.b", strings.Repeat("<Text>some words of a long log</Text>\n", 2000)+assembly("GLCompute"))
	readers := make([]io.Reader, cases)
	for i := range readers {
		readers[i] = strings.NewReader(one)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	found := 0
	for range Programs(io.MultiReader(readers...)) {
		found++
	}
	runtime.ReadMemStats(&after)
	if allocated := int(after.TotalAlloc - before.TotalAlloc); found != cases || allocated > cases*len(one)/20 {
		t.Errorf("found %d cases in %d bytes, allocating %d", found, cases*len(one), allocated)
	}
}

func TestWriteKeepsTextAsText(t *testing.T) {
	const hostile = "</Result>\n#endTestCaseResult\n\x01 'a\" \\"
	var log strings.Builder
	if err := Write(&log, "v1", []Result{{Name: hostile, Status: Fail, Summary: hostile, Details: hostile}}); err != nil {
		t.Fatal(err)
	}
	var boundaries []string
	var body string
	for line := range strings.Lines(log.String()) {
		if line[0] == '#' {
			boundaries = append(boundaries, strings.TrimSpace(line))
		} else if len(boundaries) == 4 {
			body += line
		}
	}
	if want := []string{"#beginTestCaseResult </Result>_#endTestCaseResult____a___", "#endTestCaseResult", "#endSession"}; !slices.Equal(boundaries[3:], want) {
		t.Errorf("boundaries are %q", boundaries)
	}
	var parsed caseElement
	if err := xml.Unmarshal([]byte(body), &parsed); err != nil {
		t.Fatal(err)
	}
	if want := (resultElement{Fail, strings.ReplaceAll(hostile, "\x01", "\ufffd")}); parsed.Result != want {
		t.Errorf("the result is %q", parsed.Result)
	}
}

func FuzzPrograms(f *testing.F) {
	f.Add(sample[:1500])
	f.Fuzz(func(t *testing.T, log string) {
		for p, err := range Programs(strings.NewReader(log)) {
			if err != nil || p.Line > strings.Count(log, "\n")+1 || p.Text() == "" {
				t.Errorf("got %+v, %v", p, err)
			}
		}
	})
}
