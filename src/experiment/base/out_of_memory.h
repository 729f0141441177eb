// A program that links out_of_memory.c never sees an allocation fail. GLib would abort, and libdw, zstd or the
// demangler would make it look like a damaged file or a missing name.
#pragma once

// Defined by the program, and called on any thread, also when mmap(2) finds no room. It says why it ends the process,
// and must not allocate.
_Noreturn void rk_end_out_of_memory(void);
