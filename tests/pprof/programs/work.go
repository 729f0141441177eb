// Writes cpu.pprof, with labels and an inlined function, and heap.pprof.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var kept [][]byte
var sink uint64

func mix(x uint64) uint64 { return (x*6364136223846793005 + 1) ^ x/(x>>40|3) }

//go:noinline
func spin(length time.Duration) {
	for start := time.Now(); time.Since(start) < length; {
		for i := 0; i < 100000; i++ {
			sink = mix(sink)
		}
	}
}

//go:noinline
func keep(count, size int) {
	for i := 0; i < count; i++ {
		kept = append(kept, make([]byte, size))
	}
}

func main() {
	runtime.MemProfileRate = 1
	cpu, _ := os.Create("cpu.pprof")
	pprof.StartCPUProfile(cpu)
	for _, user := range []string{"ann", "bo b"} {
		labels := pprof.Labels("user", user, "thread", "worker", "http.route", "/"+user)
		pprof.Do(context.Background(), labels, func(context.Context) { spin(200 * time.Millisecond) })
	}
	pprof.StopCPUProfile()

	kept = make([][]byte, 0, 100)
	keep(30, 4096)
	keep(7, 16384)
	runtime.GC()
	runtime.GC()
	heap, _ := os.Create("heap.pprof")
	pprof.WriteHeapProfile(heap)
}
