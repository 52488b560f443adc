package alloc

import "github.com/lockstep/lockstep/internal/base/diag"

// Map returns size zero bytes that start on a page, outside Go's heap. Each page
// takes memory only once it is touched. Size must be positive.
func Map(size int) ([]byte, error) { return mapWith(size, preferHugePages) }

// Reserve is Map for bytes of which only scattered pages may be touched.
func Reserve(size int) ([]byte, error) { return mapWith(size, preferSmallPages) }

func mapWith(size int, advise func([]byte)) ([]byte, error) {
	bytes, err := mapPages(size)
	if err != nil {
		return nil, diag.Errorf(diag.Limit, diag.Position{}, "out of memory: %d MiB more is past what the system allows this process", size>>20)
	}
	advise(bytes)
	return bytes, nil
}
