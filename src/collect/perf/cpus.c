#include "collect/perf/cpus.h"

#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_CPUS = 1 << 16 };

static char *read_text(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

static int64_t read_number(const char *folder, const char *name)
{
    g_autofree char *text = read_text(folder, name);
    return text ? g_ascii_strtoll(text, NULL, 10) : 0;
}

// A list such as "0-3,8". It is empty if the file is missing.
static GArray *read_list(const char *folder, const char *name)
{
    GArray *numbers = g_array_new(false, false, sizeof(int));
    g_autofree char *text = read_text(folder, name);
    for (char *at = text; at && g_ascii_isdigit(*at); at += *at == ',') {
        long first = strtol(at, &at, 10), last = *at == '-' ? strtol(at + 1, &at, 10) : first;
        for (long number = first; number <= MIN(last, MAX_CPUS); number++)
            g_array_append_vals(numbers, &(int){(int)number}, 1);
    }
    return numbers;
}

// Only the PMUs of cores have a file `cpus`. On Arm they have it even if all are alike.
static void find_core_types(GArray *cpus, const char *root)
{
    g_autofree char *devices = g_build_filename(root, "sys/bus/event_source/devices", NULL);
    g_autoptr(GDir) folder = g_dir_open(devices, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *pmu = g_build_filename(devices, name, NULL);
        g_autoptr(GArray) numbers = read_list(pmu, "cpus");
        uint32_t type = read_number(pmu, "type");
        for (size_t i = 0; i < cpus->len; i++) {
            RkCpu *cpu = &g_array_index(cpus, RkCpu, i);
            for (size_t j = 0; j < numbers->len; j++) {
                if (g_array_index(numbers, int, j) != cpu->number)
                    continue;
                cpu->core_type = type;
                g_strlcpy(cpu->core_name, name, sizeof cpu->core_name);
            }
        }
    }
    bool is_hybrid = false;
    for (size_t i = 1; i < cpus->len; i++)
        is_hybrid |= g_array_index(cpus, RkCpu, i).core_type != g_array_index(cpus, RkCpu, 0).core_type;
    // Intel's small cores need their type even when they alone are online.
    for (RkCpu *cpu = (RkCpu *)cpus->data; !is_hybrid && cpu < (RkCpu *)cpus->data + cpus->len; cpu++)
        cpu->core_type = g_str_has_prefix(cpu->core_name, "cpu_") ? cpu->core_type : 0;
}

// A virtual machine has no cpufreq.
static int64_t stated_megahertz(const char *root)
{
    g_autofree char *text = read_text(root, "proc/cpuinfo");
    const char *line = text ? strstr(text, "cpu MHz") : NULL;
    return line ? g_ascii_strtoll(line + strcspn(line, "0123456789"), NULL, 10) : 0;
}

GArray *rk_cpus_read(const char *root)
{
    g_autofree char *folder = g_build_filename(root, "sys/devices/system/cpu", NULL);
    g_autoptr(GArray) online = read_list(folder, "online");
    for (int number = 0, count = online->len ? 0 : (int)sysconf(_SC_NPROCESSORS_ONLN); number < count; number++)
        g_array_append_val(online, number);

    GArray *cpus = g_array_new(false, false, sizeof(RkCpu));
    int64_t stated = 0;
    for (size_t i = 0; i < online->len; i++) {
        RkCpu cpu = {.number = g_array_index(online, int, i)};
        g_autofree char *rates = g_strdup_printf("%s/cpu%d/cpufreq", folder, cpu.number);
        cpu.megahertz = (read_number(rates, "base_frequency") ?: read_number(rates, "cpuinfo_max_freq")) / 1000;
        if (!cpu.megahertz)
            cpu.megahertz = stated = stated ?: stated_megahertz(root);
        g_array_append_val(cpus, cpu);
    }
    find_core_types(cpus, root);
    return cpus;
}
