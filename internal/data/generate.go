package data

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"

	"github.com/lockstep/lockstep/internal/layout"
)

// What --auto gives to that which has no size of its own.
const (
	autoLength      = 1024
	autoWidth       = 16
	autoLayers      = 4
	autoSamples     = 4
	autoDescriptors = 16
)

// Example returns the DATA that --auto binds to a resource. It is also what
// messages offer to paste.
func Example(r *layout.Resource) string {
	switch {
	case r.Kind == layout.Sampler:
		return "sampler:nearest,clamp"
	case r.Kind.IsBlock():
		if array, _ := r.Type.RuntimeArray(); array != nil {
			return fmt.Sprint("random:", autoLength)
		}
		return "random"
	}
	text := "random:" + joinSizes([]int{autoWidth, autoWidth, autoWidth}[:axes(r.Image)])
	if r.Image.Arrayed {
		text += fmt.Sprint(",layers=", autoLayers)
	}
	if r.Image.Multisampled {
		text += fmt.Sprint(",samples=", autoSamples)
	}
	return text
}

func (s *spec) generatorText() string {
	if s.generator == "fill" {
		return "fill:" + s.fill
	}
	return s.generator
}

// generate sets the first count scalars. Device addresses stay null.
func (b *binder) generate(count int) error {
	var item func(int, *layout.Type) (scalar, error)
	switch b.spec.generator {
	case "zeros":
		return nil
	case "iota":
		item = b.counter()
	case "fill":
		item = constant(b.spec.fill)
	default:
		item = b.random()
	}
	return b.fill(&series{count: count, item: func(i int, t *layout.Type) (scalar, error) {
		if t.Kind == layout.Address {
			return scalar{t, 0}, nil
		}
		return item(i, t)
	}})
}

// counter counts from zero. In a normalised format it counts the codes, round
// and round, since its values end at 1.
func (b *binder) counter() func(int, *layout.Type) (scalar, error) {
	if p, ok := b.value.form.(*picture); ok && p.isNormalized() {
		return func(i int, t *layout.Type) (scalar, error) {
			one := p.one(i % len(p.fields))
			return nearest(t, math.Mod(float64(i), one+1)/one), nil
		}
	}
	return func(i int, t *layout.Type) (scalar, error) { return ofUint(uint64(i)).to(t) }
}

// constant parses text again only when the type changes.
func constant(text string) func(int, *layout.Type) (scalar, error) {
	var last *layout.Type
	var s scalar
	var err error
	return func(_ int, t *layout.Type) (scalar, error) {
		if t != last {
			last = t
			s, err = parseScalar(t, text)
		}
		return s, err
	}
}

// random draws from a stream that depends only on the seed and on where the
// value is bound, so that two shaders get the same data whatever their names.
func (b *binder) random() func(int, *layout.Type) (scalar, error) {
	place := fnv.New64a()
	for v := b.value; v != nil; v = v.from {
		fmt.Fprintln(place, v.resource.Kind == layout.PushConstants, v.resource.ID(), v.index, v.offset)
	}
	source := rand.New(rand.NewPCG(b.set.seed, place.Sum64()))
	integers := [2]func(int, *layout.Type) (scalar, error){constant(cmp.Or(b.spec.least, "1")), constant(cmp.Or(b.spec.most, "8"))}
	floats := [2]func(int, *layout.Type) (scalar, error){constant(cmp.Or(b.spec.least, "0.25")), constant(cmp.Or(b.spec.most, "2"))}
	p, _ := b.value.form.(*picture)
	return func(i int, t *layout.Type) (scalar, error) {
		ends := integers
		if t.Kind == layout.Float {
			ends = floats
		} else if t.Kind == layout.Bool {
			return scalar{t, source.Uint64N(2)}, nil
		}
		least, err1 := ends[0](i, t)
		most, err2 := ends[1](i, t)
		if err := cmp.Or(err1, err2); err != nil {
			return least, err
		}
		if p != nil && b.spec.most == "" {
			if _, top := p.bounds(i % len(p.fields)); top < most.float() {
				most, _ = ofFloat(top).to(t) // it is smaller than a value that fits
			}
		}
		return between(source, least, most)
	}
}

func between(source *rand.Rand, least, most scalar) (scalar, error) {
	t, low, high := least.typ, least.float(), most.float()
	switch span := (most.bits - least.bits) & mask(t); {
	case !(low <= high) || math.IsInf(high-low, 0):
		return least, fmt.Errorf("no random number can be drawn from %s to %s", least, most)
	case t.Kind == layout.Float:
		// The conversion keeps the product from being fused on some CPUs only.
		return nearest(t, low+float64(source.Float64()*(high-low))), nil
	case span == math.MaxUint64:
		return scalar{t, source.Uint64()}, nil
	default:
		return scalar{t, (least.bits + source.Uint64N(span+1)) & mask(t)}, nil
	}
}
