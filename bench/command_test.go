package bench

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testing/testenv"
)

const (
	bufferShader = `override factor = 1.0;
@group(0) @binding(0) var<storage, read_write> v: array<f32>;
@compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) { v[id.x] *= factor; }`
	imageShader = `override factor = 1.0;
@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var dst: texture_storage_2d<rgba8unorm, write>;
@compute @workgroup_size(16, 16) fn main(@builtin(global_invocation_id) id: vec3u) {
	textureStore(dst, id.xy, factor * textureLoad(src, id.xy, 0));
}`
	scriptFormat = `#!amber
SHADER compute s WGSL
%s
END
BUFFER v DATA_TYPE float DATA %s END
PIPELINE compute p
  ATTACH s
  BIND BUFFER v AS storage DESCRIPTOR_SET 0 BINDING 0
END
RUN p %d 1 1
EXPECT v IDX 0 EQ %s
`
)

// sample is so many floats, and a picture with as many channels, in the working folder as
// each kind of file.
type sample struct {
	b       *testing.B
	floats  []float32
	texts   []string
	picture *image.NRGBA
	png     []byte
}

// BenchmarkCommand times the command on each way that data enters and leaves it, with
// its start and the dispatch. It reports that time, its ratio to that of the least
// that the job takes with Go's own library, and the peak memory, for which it needs GNU time.
func BenchmarkCommand(b *testing.B) {
	timer, command := testenv.Tool(b, "time"), filepath.Join(testenv.BuildCommands(b), "lockstep")
	for _, side := range []int{16, 512, 2048} {
		count := 4 * side * side
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			b.Chdir(b.TempDir())
			s := newSample(b, command, side)
			buffer := fmt.Sprintf("--groups %d --bind v=", count/256)
			picture := fmt.Sprintf("--groups %d,%[1]d --bind dst=zeros:%[2]dx%[2]d --bind src=", side/16, side)
			for _, c := range []struct {
				name, arguments string
				yardstick       func()
			}{
				{"npy", "run buffer.wgsl " + buffer + "in.npy --out v=out.npy", s.copy},
				{"npy64", "run buffer.wgsl " + buffer + "in64.npy --out v=out.npy", s.copy},
				{"random", "run buffer.wgsl " + buffer + fmt.Sprint("random:", count), s.draw},
				{"read-csv", "run buffer.wgsl " + buffer + "in.csv", s.parse},
				{"read-json", "run buffer.wgsl " + buffer + "in.json", s.parse},
				{"write-csv", "run buffer.wgsl " + buffer + "in.npy --out v=out.csv", s.format},
				{"write-json", "run buffer.wgsl " + buffer + "in.npy --out v=out.json", s.format},
				{"print", "run buffer.wgsl " + buffer + "in.npy --print v", s.format},
				{"print-json", "run buffer.wgsl " + buffer + "in.npy --print v --json", s.format},
				{"read-png", "run image.wgsl " + picture + "in.png", s.decode},
				{"write-png", "run image.wgsl " + picture + "picture.npy --out dst=out.png", s.encode},
				{"expect", "run buffer.wgsl --spec factor=1.01 " + buffer + "in.npy --expect v=in.npy --rtol 0.1", s.copy},
				{"diff", "diff buffer.wgsl buffer-darker.wgsl " + buffer + "in.npy --rtol 0.1", s.copy},
				{"diff-image", "diff image.wgsl image-darker.wgsl " + picture + "picture.npy --ulp 4", s.copy},
				{"test", "test data.amber", s.parse},
			} {
				b.Run(c.name, func(b *testing.B) {
					s.b = b
					var times, yardsticks []time.Duration
					for b.Loop() {
						start := time.Now()
						c.yardstick()
						yardsticks = append(yardsticks, time.Since(start))
						times = append(times, s.run(timer, append([]string{"-f", "%M", "-o", "peak", command}, strings.Fields(c.arguments)...)...))
					}
					peak, err := strconv.Atoi(strings.TrimSpace(string(s.read("peak"))))
					s.check(err)
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(testenv.Median(times)/1e6, "ms")
					b.ReportMetric(testenv.Median(times)/testenv.Median(yardsticks), "yardsticks")
					b.ReportMetric(float64(peak>>10), "MiB")
				})
			}
		})
	}
}

func newSample(b *testing.B, command string, side int) *sample {
	s := &sample{b: b, floats: make([]float32, 4*side*side), picture: image.NewNRGBA(image.Rect(0, 0, side, side))}
	random := rand.New(rand.NewPCG(1, 2))
	var doubles []byte
	for i := range s.floats {
		x := random.NormFloat64()
		s.floats[i], doubles = float32(x), binary.LittleEndian.AppendUint64(doubles, math.Float64bits(x))
		s.texts = append(s.texts, strconv.FormatFloat(x, 'g', -1, 32))
		s.picture.Pix[i] = byte(i/4%side + i/4/side + random.IntN(4)) // a ramp with some noise
	}
	var encoded bytes.Buffer
	s.check(png.Encode(&encoded, s.picture))
	s.png = encoded.Bytes()
	// Half of the values are the script's data, and half its expectation.
	half := strings.Join(s.texts[:len(s.texts)/2], " ")
	script := fmt.Sprintf(scriptFormat, bufferShader, half, len(s.texts)/2/256, half)
	darker := strings.NewReplacer("1.0", "0.99")
	for name, content := range map[string]string{
		"buffer.wgsl": bufferShader, "buffer-darker.wgsl": darker.Replace(bufferShader),
		"image.wgsl": imageShader, "image-darker.wgsl": darker.Replace(imageShader),
		"in.csv": strings.Join(s.texts, "\n"), "in.json": "[" + strings.Join(s.texts, ", ") + "]", "in.png": string(s.png),
		"in64.npy":    npyHeader("<f8", len(s.floats)) + string(doubles),
		"picture.npy": npyHeader("|u1", side, side, 4) + string(s.picture.Pix),
		"data.amber":  script,
	} {
		s.check(os.WriteFile(name, []byte(content), 0o666))
	}
	s.run(command, "run", "buffer.wgsl", "--groups=1", "--bind=v=in.csv", "--out=v=in.npy")
	return s
}

func npyHeader(element string, shape ...int) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (", element)
	for _, n := range shape {
		header += fmt.Sprint(n, ",")
	}
	header += ")}\n"
	return string(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))) + header
}

func (s *sample) check(err error) {
	if err != nil {
		s.b.Fatal(err)
	}
}

// run returns the wall time of a command that must succeed.
func (s *sample) run(command string, arguments ...string) time.Duration {
	cmd := exec.Command(command, arguments...)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	start := time.Now()
	if err := cmd.Run(); err != nil {
		s.b.Fatalf("%v: %v\n%s", cmd, err, &complaints)
	}
	return time.Since(start)
}

func (s *sample) read(name string) []byte {
	content, err := os.ReadFile(name)
	s.check(err)
	return content
}

// The yardsticks.

func (s *sample) copy()   { s.check(os.WriteFile("copy.npy", s.read("in.npy"), 0o666)) }
func (s *sample) encode() { s.check(png.Encode(io.Discard, s.picture)) }

func (s *sample) decode() {
	_, err := png.Decode(bytes.NewReader(s.png))
	s.check(err)
}

func (s *sample) draw() {
	random, floats := rand.New(rand.NewPCG(1, 2)), make([]float32, len(s.floats))
	for i := range floats {
		floats[i] = float32(random.Float64())
	}
}

func (s *sample) parse() {
	for _, text := range s.texts {
		_, err := strconv.ParseFloat(text, 32)
		s.check(err)
	}
}

func (s *sample) format() {
	var text []byte
	for _, x := range s.floats {
		text = strconv.AppendFloat(text[:0], float64(x), 'f', -1, 32)
	}
}
