// The table in which a Go program lists its functions, with their names, lines and frame sizes (.gopclntab, as Go has
// laid it out since 1.18). The runtime needs it, so even a stripped program has it; and Go writes no .eh_frame.
#pragma once

#include "unwind/image.h"

typedef struct {
    uint64_t start;
    uint64_t end;
    const char *name;  // within the table
    bool is_outermost; // nothing called it, or it has left the stack of its caller
    RkBytes table;
    uint32_t frame_sizes, files, lines, unit;
} RkGoFunction;

// Every file with Go's code has this, even if the table has no section of its own.
#define RK_GO_SECTION ".go.buildinfo"

// Sets the image's `go_table` and `go_code` from the runtime's description of its module. It searches all variables, so
// it is only for an image that is known to have Go's code.
void rk_go_locate(RkImage *image);

// `code` is where Go's code starts. False if no function holds the address, or the table is damaged or of another kind.
bool rk_go_find(RkBytes table, uint64_t code, uint64_t address, RkGoFunction *function);

// How many bytes the function has put on the stack by then, or -1.
int64_t rk_go_frame_size(const RkGoFunction *function, uint64_t address);

// Returns the line, or 0; and its file, or NULL. They are those of the innermost function inlined there.
uint32_t rk_go_line(const RkGoFunction *function, uint64_t address, const char **file);
