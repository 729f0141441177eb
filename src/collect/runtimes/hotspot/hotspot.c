#include "collect/runtimes/hotspot/hotspot.h"

const RkVmKind rk_hotspot_vm = {
    .object = "[java]",
    .own_object = "[jvm]",
    .recognize = rk_jvm_recognize,
    .leave_code = rk_jvm_leave_code,
    .describe = rk_jvm_describe,
    .classify_wait = rk_jvm_classify_wait,
};
