#include "config.h"

#include "collect/perf/native.h"

#if HAVE_LIBPFM

#include <perfmon/pfmlib_perf_event.h>

const char *rk_native_encode(const char *name, struct perf_event_attr *attr)
{
    struct perf_event_attr encoded = {.size = sizeof encoded};
    int result = pfm_initialize();
    if (result == PFM_SUCCESS)
        result = pfm_get_os_event_encoding(
            name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
            &(pfm_perf_encode_arg_t){.attr = &encoded, .size = sizeof(pfm_perf_encode_arg_t)});
    if (result != PFM_SUCCESS)
        return result == PFM_ERR_NOTFOUND ? "there is no such event" : pfm_strerror(result);
    attr->type = encoded.type;
    attr->config = encoded.config;
    attr->config1 = encoded.config1;
    attr->config2 = encoded.config2;
    attr->exclude_user |= encoded.exclude_user;
    attr->exclude_kernel |= encoded.exclude_kernel;
    return NULL;
}

GPtrArray *rk_native_names(void)
{
    GPtrArray *names = g_ptr_array_new();
    for (pfm_pmu_t number = 0; number < PFM_PMU_MAX && pfm_initialize() == PFM_SUCCESS; number++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm_get_pmu_info(number, &pmu) != PFM_SUCCESS || !pmu.is_present || pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index)) {
            pfm_event_info_t event = {.size = sizeof event};
            if (pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) == PFM_SUCCESS)
                g_ptr_array_add(names, (char *)event.name);
        }
    }
    return names;
}

#else

const char *rk_native_encode(G_GNUC_UNUSED const char *name, G_GNUC_UNUSED struct perf_event_attr *attr)
{
    return "it is no generic event, and native names need a collect that was built with libpfm4";
}

GPtrArray *rk_native_names(void)
{
    return g_ptr_array_new();
}

#endif
