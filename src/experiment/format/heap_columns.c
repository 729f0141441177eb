#include "experiment/format/heap_columns.h"

#include "experiment/format/schema.h"

const RkColumnSpec rk_heap_columns[RK_HEAP_COLUMNS] = {
    [RK_HEAP_CALL] = {"call", .is_seldom_read = false},
    [RK_HEAP_STACK] = {"STACKID", .is_seldom_read = false},
    [RK_HEAP_SIZE] = {"size", .is_seldom_read = false},
    [RK_HEAP_WEIGHT] = {"HWEIGHT", .is_seldom_read = false},
    [RK_HEAP_THREAD] = {RK_THREAD_COLUMN, .is_seldom_read = true},
    [RK_HEAP_FREED] = {"freed", .is_seldom_read = true, .is_sparse = true},
    [RK_HEAP_USAGE] = {"usage", .is_seldom_read = true},
    [RK_HEAP_TIME] = {RK_TIME_COLUMN, .is_seldom_read = true},
    [RK_HEAP_ADDRESS] = {"HVADDR", .is_seldom_read = true, .sizes = 1 + RK_HEAP_SIZE},
    [RK_HEAP_OLD_ADDRESS] = {"HOVADDR", .is_seldom_read = true, .is_sparse = true},
    [RK_HEAP_FATE] = {"fate", .is_seldom_read = false},
    [RK_HEAP_UNMAPPED] = {"unmapped", .is_seldom_read = false},
    [RK_HEAP_LIFE] = {"life", .is_seldom_read = true, .is_sparse = true},
};
