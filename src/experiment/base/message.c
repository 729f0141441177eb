#include "experiment/base/message.h"

#include <stdbool.h>

enum { ALIGNMENT = sizeof(int64_t) };

RkMessage *rk_message_new(void)
{
    return RK_NEW((RkMessage){.bytes = g_string_new(NULL)});
}

void rk_message_free(RkMessage *message)
{
    g_string_free(message->bytes, true);
    g_free(message);
}

static size_t padding_after(size_t size)
{
    return -size % ALIGNMENT;
}

void rk_message_put(RkMessage *message, const void *data, size_t size)
{
    static const char zeros[ALIGNMENT];
    g_string_append_len(message->bytes, data, (gssize)size);
    g_string_append_len(message->bytes, zeros, (gssize)padding_after(size));
}

const void *rk_message_take(RkMessage *message, size_t size)
{
    g_assert(size <= message->bytes->len - message->taken);
    const char *data = message->bytes->str + message->taken;
    message->taken += size + padding_after(size);
    return data;
}

void rk_message_put_number(RkMessage *message, int64_t number)
{
    rk_message_put(message, &number, sizeof number);
}

int64_t rk_message_take_number(RkMessage *message)
{
    return *(const int64_t *)rk_message_take(message, sizeof(int64_t));
}

void rk_message_put_text(RkMessage *message, const char *text)
{
    size_t size = text ? strlen(text) + 1 : 0;
    rk_message_put_number(message, (int64_t)size);
    rk_message_put(message, text, size);
}

const char *rk_message_take_text(RkMessage *message)
{
    size_t size = rk_message_take_number(message);
    return size ? rk_message_take(message, size) : NULL;
}

void rk_message_put_array(RkMessage *message, const GArray *array)
{
    size_t element_size = array ? g_array_get_element_size(rk_unconst(array)) : 0;
    rk_message_put_number(message, (int64_t)element_size);
    if (!array)
        return;
    rk_message_put_number(message, array->len);
    rk_message_put(message, array->data, element_size * array->len);
}

GArray *rk_message_take_array(RkMessage *message)
{
    size_t element_size = rk_message_take_number(message);
    if (element_size == 0)
        return NULL;
    size_t count = rk_message_take_number(message);
    GArray *array = g_array_sized_new(false, true, element_size, count);
    return g_array_append_vals(array, rk_message_take(message, element_size * count), count);
}

void rk_message_put_error(RkMessage *message, const GError *error)
{
    rk_message_put_text(message, error ? g_quark_to_string(error->domain) : NULL);
    if (!error)
        return;
    rk_message_put_number(message, error->code);
    rk_message_put_text(message, error->message);
}

GError *rk_message_take_error(RkMessage *message)
{
    const char *domain = rk_message_take_text(message);
    if (!domain)
        return NULL;
    int code = (int)rk_message_take_number(message);
    return g_error_new_literal(g_quark_from_string(domain), code, rk_message_take_text(message));
}
