#include "collect/tracers/race/tsan_program.h"

#include "collect/shared/protocol.h"
#include "symbols/elf/elf_file.h"

#include <sys/personality.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SANITIZER_STACK_LIMIT = 32 << 20 };

static bool section_has(const RkElfFile *file, const char *name, const char *text)
{
    Elf_Scn *section = rk_elf_section_named(file->elf, name, NULL);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text) + 1);
}

static bool is_sanitized(const RkElfFile *file)
{
    // With gcc's -static-libtsan, no symbol need be left.
    return section_has(file, ".dynstr", "__tsan_init") ||
           (rk_elf_section_named(file->elf, ".preinit_array", NULL) && section_has(file, ".rodata", "TSAN_OPTIONS"));
}

bool rk_has_thread_sanitizer(const char *path)
{
    g_autoptr(RkElfFile) file = rk_elf_file_try(path);
    return file && is_sanitized(file);
}

static char *log_folder_template(void)
{
    g_autofree char *folder = g_canonicalize_filename(g_get_tmp_dir(), NULL);
    return g_build_filename(folder, "reckon-races-XXXXXX", NULL);
}

// A process may change its user, so anyone may write there. Nobody else can list it, and so learn a log's random name.
char *rk_race_make_log_folder(void)
{
    g_autofree char *folder = log_folder_template();
    return g_mkdtemp(folder) && chmod(folder, S_ISVTX | 0733) == 0 ? g_steal_pointer(&folder) : NULL;
}

// ThreadSanitizer needs memory at fixed places. Where that is in doubt it gives up, or starts the program again with
// these same settings and without the agent.
static void fix_address_layout(void)
{
    struct rlimit stack;
    if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur == RLIM_INFINITY)
        setrlimit(RLIMIT_STACK, &(struct rlimit){SANITIZER_STACK_LIMIT, stack.rlim_max});
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_max == RLIM_INFINITY)
        setrlimit(RLIMIT_AS, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE);
}

bool rk_race_prepare(const char *path, GError **error)
{
    g_autoptr(RkElfFile) file = rk_elf_file_try(path);
    if (file && !is_sanitized(file)) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED,
                    "-r race needs ThreadSanitizer, which %s lacks: compile and link it with -fsanitize=thread -g",
                    path);
        return false;
    }
    g_autofree char *folder = log_folder_template();
    if (strlen(folder) + 1 >= RK_MAX_LOG_PREFIX || strchr(folder, '"') ||
        !g_file_test(g_get_tmp_dir(), G_FILE_TEST_IS_DIR) || access(g_get_tmp_dir(), R_OK | W_OK | X_OK) != 0) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED,
                    "-r race cannot keep ThreadSanitizer's reports in %s: set TMPDIR to a folder that you may write "
                    "in, with a short path and no \" in it",
                    g_get_tmp_dir());
        return false;
    }
    fix_address_layout();
    return true;
}
