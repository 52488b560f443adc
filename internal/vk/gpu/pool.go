package gpu

import (
	"context"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/vk"
)

// Drivers allow a process only so many logical devices.
const (
	maxBusy = 8
	maxIdle = 16
)

// Device is a physical device with a pool of logical ones.
//
// Each dispatch has a logical device to itself. Vulkan cannot stop a shader, so
// one that never ends, or that loses its device, would otherwise take the
// dispatches of other goroutines with it. Dispatches that share memory cannot be
// kept apart so: they take turns on the resident logical device.
type Device struct {
	*physical
	instance vk.Instance
	slots    chan struct{} // holds a value for each busy logical device

	turn chan struct{} // holds a value while the resident device is lent

	mu       sync.Mutex
	resident *logical   // made by the first allocation; nil while it is lent, and once it is lost
	housed   bool       // there is one
	freed    []*memory  // that it has yet to destroy
	idle     []*logical // the most recently used last
	lent     int        // busy or abandoned
	closed   bool
}

// Open opens the device that has name as part of its own, preferring a discrete GPU.
func Open(name string) (*Device, error) {
	instance, err := createInstance()
	if err != nil {
		return nil, err
	}
	p, err := choose(instance, name)
	if err != nil {
		vk.DestroyInstance(instance)
		return nil, err
	}
	return &Device{physical: p, instance: instance, slots: make(chan struct{}, maxBusy), turn: make(chan struct{}, 1)}, nil
}

// Close frees the device, or what is still running frees it when it ends.
func (d *Device) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	d.tidy()
}

// acquire lends a logical device for k, if possible one that has compiled it.
func (d *Device) acquire(ctx context.Context, k *kernel) (*logical, error) {
	select {
	case d.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	l, err := d.takeIdle(k)
	if err != nil {
		<-d.slots
		return nil, err
	}
	if l == nil {
		if l, err = d.newLogical(k.features); err != nil {
			<-d.slots
			d.giveBack(nil)
		}
	}
	return l, err
}

// acquireResident lends the logical device that holds memory.
func (d *Device) acquireResident(ctx context.Context) (l *logical, err error) {
	select {
	case d.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.closed:
		err = errClosed()
	case !d.housed:
		if l, err = d.newLogical(d.residentFeatures()); err == nil {
			l.memories, d.housed = map[*memory]bool{}, true
		}
	case d.resident == nil:
		err = usagef("the memory of %s was lost with a dispatch that failed or did not end; open the device again", d.Name)
	default:
		l, d.resident = d.resident, nil
	}
	if err != nil {
		<-d.turn
		return nil, err
	}
	d.lent++
	return l, nil
}

func (d *Device) hasResident() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.housed
}

func errClosed() error { return usagef("the Vulkan device is closed") }

func (d *Device) takeIdle(k *kernel) (*logical, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil, errClosed()
	}
	d.lent++
	i := slices.IndexFunc(d.idle, func(l *logical) bool { return l.pipelines[k] != nil })
	if i < 0 {
		i = slices.IndexFunc(d.idle, func(l *logical) bool { return l.features == k.features })
	}
	if i < 0 {
		return nil, nil
	}
	l := d.idle[i]
	d.idle = slices.Delete(d.idle, i, i+1)
	return l, nil
}

// release ends a loan, and destroys the objects that were made for it. If work
// was abandoned on the queue, that waits until the work ends, which may be never.
func (d *Device) release(l *logical, objects cleanups) {
	if l.memories == nil {
		<-d.slots
	} else {
		defer func() { <-d.turn }()
	}
	if !l.pending {
		objects.run()
		d.giveBack(l)
		return
	}
	go func() {
		vk.DeviceWaitIdle(l.handle)
		objects.run()
		d.giveBack(l)
	}()
}

func (d *Device) giveBack(l *logical) {
	if l != nil && (l.pending || l.failed) {
		l.destroy()
		l = nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lent--; l != nil && l.memories != nil {
		d.resident = l
	} else if l != nil {
		d.idle = append(d.idle, l)
	}
	d.tidy()
}

// tidy destroys what is no longer wanted. The lock must be held.
func (d *Device) tidy() {
	for len(d.idle) > maxIdle || len(d.idle) > 0 && d.closed {
		d.idle[0].destroy()
		d.idle = slices.Delete(d.idle, 0, 1)
	}
	for _, l := range d.idle {
		l.forgetClosed()
	}
	if l := d.resident; l != nil {
		for _, m := range d.freed {
			m.destroy(l)
		}
		l.forgetClosed()
		if d.freed = nil; d.closed {
			l.destroy()
			d.resident = nil
		}
	}
	if d.closed && d.lent == 0 && d.instance != 0 {
		vk.DestroyInstance(d.instance)
		d.instance = 0
	}
}
