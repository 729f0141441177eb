// Reads log.xml and map.xml, which are XML but for their padding, their lack of a root and their encoding.
#pragma once

#include "experiment/base/error.h"

#include <stdint.h>

typedef struct {
    const char *name;
    const char *const *keys, *const *values;
} RkXmlElement;

typedef struct {
    void (*element)(void *context, const RkXmlElement *element);
    void (*text)(void *context, const char *element_name, const char *text); // or NULL
    void *context;
    size_t first_bad_line; // 0 if there is none. Such lines are passed over
} RkXmlReader;

bool rk_xml_read(RkXmlReader *reader, const char *path, GError **error);

// "" if the element lacks it.
const char *rk_xml_text(const RkXmlElement *element, const char *key);
bool rk_xml_is(const RkXmlElement *element, const char *key, const char *value);

// Decimal, or hexadecimal after "0x". 0 if the element lacks it.
uint64_t rk_xml_number(const RkXmlElement *element, const char *key);

// Its `tstamp`, in nanoseconds.
int64_t rk_xml_time(const RkXmlElement *element);
