// Tags: what a thread says of itself for a while, such as its region. Each of its packets carries them.
#pragma once

// Each is a property, stored only in those chunks in which it is not 0 throughout.
typedef enum { RK_TAG_REGION, RK_TAG_TICKET, RK_TAG_REGION_ID, RK_TAGS } RkTag;
#define RK_TAG_NAMES "REGION", "TICKET", "REGION_ID"

// The feature of a recording that has tags.
#define RK_TAGS_FEATURE "stamps"
