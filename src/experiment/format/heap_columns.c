#include "experiment/format/heap_columns.h"

#include "experiment/format/schema.h"

const RkColumnSpec rk_heap_columns[RK_HEAP_COLUMNS] = {
    [RK_HEAP_CALL] = {"call", false},
    [RK_HEAP_STACK] = {"STACKID", false},
    [RK_HEAP_SIZE] = {"size", false},
    [RK_HEAP_WEIGHT] = {"HWEIGHT", false},
    [RK_HEAP_THREAD] = {RK_THREAD_COLUMN, true},
    [RK_HEAP_FREED] = {"freed", true},
    [RK_HEAP_USAGE] = {"usage", true},
    [RK_HEAP_TIME] = {RK_TIME_COLUMN, true},
    [RK_HEAP_ADDRESS] = {"HVADDR", true},
    [RK_HEAP_OLD_ADDRESS] = {"HOVADDR", true},
    [RK_HEAP_FATE] = {"fate", false},
    [RK_HEAP_UNMAPPED] = {"unmapped", false},
    [RK_HEAP_LIFE] = {"life", true},
};
