// What one process of `analyze -mpi` tells another. Both run the same program, so values go as they lie in memory, and
// are taken in the order in which they were put.
#pragma once

#include "base/idioms.h"

#include <glib.h>
#include <stdint.h>

typedef struct {
    GString *bytes;
    size_t taken;
} RkMessage;

RkMessage *rk_message_new(void);
void rk_message_free(RkMessage *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkMessage, rk_message_free)

void rk_message_put(RkMessage *message, const void *data, size_t size);
void rk_message_put_number(RkMessage *message, int64_t number);

// These may be given NULL, which is then what is taken.
void rk_message_put_text(RkMessage *message, const char *text);
void rk_message_put_array(RkMessage *message, const GArray *array);
void rk_message_put_error(RkMessage *message, const GError *error);

// Data and texts are borrowed from the message, and aligned for any number.
const void *rk_message_take(RkMessage *message, size_t size);
int64_t rk_message_take_number(RkMessage *message);
const char *rk_message_take_text(RkMessage *message);

// The caller frees these.
GArray *rk_message_take_array(RkMessage *message);
GError *rk_message_take_error(RkMessage *message);
