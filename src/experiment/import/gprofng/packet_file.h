// The files of packets: blocks of 64 KiB, which threads fill side by side.
#pragma once

#include "experiment/import/gprofng/log.h"

#include <string.h>

enum { RK_GP_BLOCK_SIZE = 1 << 16, RK_GP_HEADER_SIZE = 4, RK_GP_PIECE_SIZE = 1 << 14 };

// Little-endian, and at any alignment.
static inline uint64_t rk_gp_load(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return GUINT64_FROM_LE(value);
}

typedef struct {
    const char *path;
    int fd;
    uint64_t size;        // when it was opened
    uint64_t bad_blocks;  // whose end could not be read
    uint64_t first_fault; // an offset
    bool is_out_of_order; // an event was found too late to take its place
} RkGpFile;

typedef struct {
    uint64_t offset;
    size_t size;
    size_t position; // of the next packet
    bool is_bad;
    uint8_t bytes[RK_GP_BLOCK_SIZE + sizeof(uint64_t)]; // so that any field can be read as 8 bytes
} RkGpBlock;

// Borrows `path`.
bool rk_gp_file_open(RkGpFile *file, const char *path, GError **error);
void rk_gp_file_clear(RkGpFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkGpFile, rk_gp_file_clear)

bool rk_gp_block_read(RkGpBlock *block, const RkGpFile *file, uint64_t offset, GError **error);

// Counts a block that was walked to its end, if it proved bad.
void rk_gp_file_note(RkGpFile *file, const RkGpBlock *block);

static inline size_t rk_gp_packet_size(const uint8_t *packet)
{
    return rk_gp_load(packet, sizeof(uint16_t));
}

static inline uint16_t rk_gp_packet_type(const uint8_t *packet)
{
    return rk_gp_load(packet + sizeof(uint16_t), sizeof(uint16_t));
}

// The block's next whole packet, padding included, or NULL.
static inline const uint8_t *rk_gp_block_next(RkGpBlock *block)
{
    while (block->position + RK_GP_HEADER_SIZE <= block->size) {
        const uint8_t *packet = block->bytes + block->position;
        size_t size = rk_gp_packet_size(packet);
        if (size == 0) {
            block->position = (block->position | (RK_GP_PIECE_SIZE - 1)) + 1;
        } else if (size % RK_GP_HEADER_SIZE != 0 || size > block->size - block->position) {
            block->is_bad = true;
            break;
        } else {
            block->position += size;
            return packet;
        }
    }
    return NULL;
}

typedef struct {
    const uint8_t *bytes;
    const RkGpLayout *layout;
    int64_t time; // on the raw clock
} RkGpEvent;

static inline int64_t rk_gp_field(const RkGpEvent *event, RkGpField field)
{
    const RkGpPlace *place = &event->layout->places[field];
    int64_t value = (int64_t)(rk_gp_load(event->bytes + place->offset, sizeof(uint64_t)) << place->shift);
    return (int64_t)((uint64_t)(value >> place->shift) & place->mask);
}

// Hands on the file's events in the order of their times, some at a time, until `take` fails.
// Only the blocks whose times overlap are in memory together.
typedef bool (*RkGpTake)(void *context, const RkGpEvent *events, size_t count, GError **error);
bool rk_gp_file_replay(RkGpFile *file, const RkGpLayout *layouts, RkGpTake take, void *context, GError **error);
