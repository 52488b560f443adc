package data

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"

	"github.com/lockstep/lockstep"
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
func Example(r *lockstep.Resource) string {
	switch {
	case r.Kind == lockstep.SamplerResource:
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
	var item func(int, *lockstep.Type) (scalar, error)
	switch b.spec.generator {
	case "zeros":
		return nil
	case "unset":
		lockstep.MarkUnset(b.value.Bytes)
		b.set.marked = true
		return nil
	case "iota":
		item = b.counter()
	case "fill":
		item = constant(b.spec.fill)
	default:
		item = b.random()
	}
	return b.fill(&series{count: count, item: func(i int, t *lockstep.Type) (scalar, error) {
		if t.Kind == lockstep.KindAddress {
			return scalar{t, 0}, nil
		}
		return item(i, t)
	}})
}

// counter counts from zero. In a normalised format it counts the codes, round
// and round, since its values end at 1.
func (b *binder) counter() func(int, *lockstep.Type) (scalar, error) {
	if p, ok := b.value.form.(*picture); ok && p.isNormalized() {
		return func(i int, t *lockstep.Type) (scalar, error) {
			one := p.one(p.channelOf(i))
			return nearest(t, float64(i&int(one))/one), nil
		}
	}
	return func(i int, t *lockstep.Type) (scalar, error) { return ofUint(uint64(i)).to(t) }
}

// constant parses text again only when the type changes.
func constant(text string) func(int, *lockstep.Type) (scalar, error) {
	var last *lockstep.Type
	var s scalar
	var err error
	return func(_ int, t *lockstep.Type) (scalar, error) {
		if t != last {
			last = t
			s, err = parseScalar(t, text)
		}
		return s, err
	}
}

// random draws from a stream that depends only on the seed and on where the
// value is bound, so that two shaders get the same data whatever their names.
func (b *binder) random() func(int, *lockstep.Type) (scalar, error) {
	place := fnv.New64a()
	for v := b.value; v != nil; v = v.from {
		fmt.Fprintln(place, v.resource.Kind == lockstep.PushConstants, v.resource.ID(), v.index, v.offset)
	}
	source := rand.New(rand.NewPCG(b.set.seed, place.Sum64()))
	type key struct {
		typ     *lockstep.Type
		channel int
	}
	p, _ := b.value.form.(*picture)
	uneven := p != nil && p.fields[0].Bits != p.fields[len(p.fields)-1].Bits
	intervals := map[key]*interval{}
	var r *interval
	return func(i int, t *lockstep.Type) (scalar, error) {
		if r == nil || t != r.least.typ || uneven {
			k := key{typ: t}
			if uneven {
				k.channel = p.channelOf(i)
			}
			if r = intervals[k]; r == nil {
				found, err := b.interval(i, t)
				if err != nil {
					return scalar{}, err
				}
				r, intervals[k] = &found, &found
			}
		}
		return r.draw(source), nil
	}
}

// interval is the range of random scalars of one type, both ends included.
type interval struct {
	least, most scalar
	low, width  float64
}

// interval returns the range of scalar i. Unless max= is given, it ends where a texel's channel does.
func (b *binder) interval(i int, t *lockstep.Type) (interval, error) {
	least, most := cmp.Or(b.spec.least, "1"), cmp.Or(b.spec.most, "8")
	switch t.Kind {
	case lockstep.KindFloat:
		least, most = cmp.Or(b.spec.least, "0.25"), cmp.Or(b.spec.most, "2")
	case lockstep.KindBool:
		least, most = "false", "true"
	}
	var r interval
	var errs [2]error
	r.least, errs[0] = parseScalar(t, least)
	r.most, errs[1] = parseScalar(t, most)
	if err := cmp.Or(errs[0], errs[1]); err != nil {
		return r, err
	}
	if p, ok := b.value.form.(*picture); ok && b.spec.most == "" {
		if top := p.ranges[p.channelOf(i)].most; top < r.most.float() {
			r.most, _ = ofFloat(top).to(t) // it is smaller than a value that fits
		}
	}
	r.low, r.width = r.least.float(), r.most.float()-r.least.float()
	if !(r.width >= 0) || math.IsInf(r.width, 0) {
		return r, fmt.Errorf("no random number can be drawn from %s to %s", r.least, r.most)
	}
	return r, nil
}

func (r *interval) draw(source *rand.Rand) scalar {
	t := r.least.typ
	switch span := (r.most.bits - r.least.bits) & mask(t); {
	case t.Kind == lockstep.KindFloat:
		// The conversion keeps the product from being fused on some CPUs only.
		return nearest(t, r.low+float64(source.Float64()*r.width))
	case span == math.MaxUint64:
		return scalar{t, source.Uint64()}
	default:
		return scalar{t, (r.least.bits + source.Uint64N(span+1)) & mask(t)}
	}
}
