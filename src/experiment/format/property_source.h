// The values of RkProperty.source: where a cursor gets a property.
#pragma once

typedef enum {
    // Looked up by the packet's thread. These come first, since they index a thread's row of values.
    RK_SOURCE_THREAD_NUMBER,
    RK_SOURCE_TID,
    RK_SOURCE_THREAD_NAME,
    RK_SOURCE_PID,
    RK_SOURCE_PARENT_PID,
    RK_SOURCE_PROCESS_NAME,
    RK_SOURCE_COMMAND_LINE,
    RK_SOURCE_PROCESS_TITLE,
    RK_SOURCE_PROCESS_NUMBER,
    RK_SOURCE_MATCHED_PROCESS, // not stored: see rk_dataset_match_of_process
    RK_SOURCE_PROCESS_LIFE,
    RK_SOURCE_IS_DESCENDANT,
    RK_SOURCE_PROCESS_START, // no property shows these two
    RK_SOURCE_PROCESS_END,   // or the last commit
    RK_THREAD_SOURCES,

    // The same throughout a recording.
    RK_SOURCE_HOST = RK_THREAD_SOURCES,
    RK_SOURCE_RANK,
    RK_SOURCE_GROUP,

    RK_SOURCE_THREAD_INDEX,

    // Looked up by the column WAKER.
    RK_SOURCE_WAKER_TID,
    RK_SOURCE_WAKER_THREAD_NAME,
    RK_SOURCE_WAKER_PID,
    RK_SOURCE_WAKER_PROCESS_NAME,

    RK_SOURCE_PATH, // worked out from all of the experiment's wake-ups

    // Worked out from the packet's time.
    RK_SOURCE_TIME,
    RK_SOURCE_PROCESS_TIME,
    RK_SOURCE_RAW_TIME,
    RK_SOURCE_SPAN_START,
    RK_SOURCE_SPAN_END,

    // Looked up by the packet's REGION_ID.
    RK_SOURCE_REGION_TIME,
    RK_SOURCE_NAMED_REGION_TIME, // see rk_regions_time_property

    // The column that has the property's name.
    RK_SOURCE_COLUMN,
    RK_SOURCE_COUNTER, // likewise, but it holds the recording's own numbers for counters
    RK_SOURCE_LABEL,   // the column that `rk_property_column` names
} RkPropertySource;
