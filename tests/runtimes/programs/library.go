// A library for C, which computes.
package main

import "C"

//go:noinline
func leaf(x uint64) uint64 {
	for i := 0; i < 100000; i++ {
		x = x*6364136223846793005 + x>>7
	}
	return x
}

//export Work
func Work() C.ulong {
	x := uint64(1)
	for i := 0; i < 200; i++ {
		x = leaf(x)
	}
	return C.ulong(x)
}

func main() {}
