// Computes, and then blocks in a system call, for times that it measures.
package main

import (
	"fmt"
	"runtime"
	"syscall"
)

var sink int

func threadTime() float64 {
	var usage syscall.Rusage
	syscall.Getrusage(1, &usage)
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

//go:noinline
func leaf() {
	for i := 0; i < 1000000; i++ {
		sink += i
	}
}

//go:noinline
func compute() float64 {
	start := threadTime()
	for threadTime()-start < 0.25 {
		leaf()
	}
	return threadTime() - start
}

//go:noinline
func block() {
	for left := (syscall.Timespec{Nsec: 2e8}); syscall.Nanosleep(&left, &left) != nil; {
	}
}

func main() {
	runtime.LockOSThread()
	spent := compute()
	block()
	fmt.Println("main.leaf e.totalcpu", spent, 0.06)
	fmt.Println("main.compute i.totalcpu", spent, 0.06)
	fmt.Println("main.block i.sleep 0.2 0.06")
}
