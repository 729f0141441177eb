// The bytes of an ELF load object, whether it is loaded in this process or mapped as a plain file.
// Everything in this folder is async-signal-safe: it allocates nothing, takes no lock and checks every read.
#pragma once

#include "unwind/bytes.h"

#include <elf.h>

enum { RK_IMAGE_SEGMENTS = 8, RK_BUILD_ID_MAX = 32 };

typedef struct {
    const uint8_t *bytes;
    uint64_t address;
    uint64_t size;
} RkSegment;

// Addresses are the file's own, before the load bias.
typedef struct {
    RkSegment segments[RK_IMAGE_SEGMENTS];
    size_t segment_count;
    uint64_t bias;           // 0 for a plain file
    uint64_t dynamic;        // the address of .dynamic, or 0
    uint64_t unwind_index;   // the address of .eh_frame_hdr, or 0
    uint64_t unwind_section; // that of .eh_frame, known only for a file that has no such index
    uint64_t unwind_section_size;
    uint64_t go_table; // the address of a Go program's table of functions, or 0; known only for a file
    uint64_t go_code;
    const uint8_t *build_id;
    size_t build_id_size;
} RkImage;

void rk_image_from_memory(RkImage *image, const Elf64_Phdr *headers, size_t header_count, uint64_t bias);

// False unless the bytes are a 64-bit ELF file.
bool rk_image_from_file(RkImage *image, const uint8_t *file, size_t size);

// The program headers that follow an ELF header, or NULL if they do not lie within `size` bytes of it.
const Elf64_Phdr *rk_image_program_headers(const uint8_t *start, size_t size, size_t *count);

// From `address` to the end of its segment.
RkBytes rk_image_bytes(const RkImage *image, uint64_t address);
