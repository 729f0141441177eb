#include "collect/shared/preload.h"

#include "collect/shared/race_records.h"
#include "collect/shared/syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_INTERPRETERS = 5, HEAD_SIZE = 256 }; // the kernel's limits for #!
enum { NOTES_SIZE = 512, SEGMENTS_AT_ONCE = 8 };
enum { LEAST_ADDRESS_SPACE = 32 << 20 }; // under a lower `ulimit -v` the agent would take what the program needs

char *rk_append_text(char *end, const char *text)
{
    while ((*end = *text++))
        end++;
    return end;
}

char *rk_append_number(char *end, uint64_t number)
{
    char digits[24], *first = digits + sizeof digits - 1;
    *first = '\0';
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    return rk_append_text(end, first);
}

uint64_t rk_take_number(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (**text - '0');
    *text += **text != '\0';
    return number;
}

const char *rk_after_prefix(const char *text, const char *prefix)
{
    while (*prefix)
        if (*text++ != *prefix++)
            return NULL;
    return text;
}

void rk_shared_path(char path[RK_SHARED_PATH_SIZE], uint64_t recorder_pid, uint64_t recorder_fd)
{
    char *end = rk_append_number(rk_append_text(path, "/proc/"), recorder_pid);
    rk_append_number(rk_append_text(end, "/fd/"), recorder_fd);
}

static int check_executable(const char *path)
{
    struct stat status = {0};
    long result = RK_SYSCALL(newfstatat, AT_FDCWD, path, &status, 0);
    if (result < 0)
        return result == -EACCES ? EACCES : ENOENT;
    return S_ISREG(status.st_mode) && RK_SYSCALL(faccessat, AT_FDCWD, path, X_OK) == 0 ? 0 : EACCES;
}

int rk_find_program(const char *name, const char *search_path, char found[RK_MAX_PATH])
{
    size_t name_length = strlen(name);
    if (name_length == 0 || name_length >= RK_MAX_PATH)
        return ENOENT;
    rk_append_text(found, name);
    if (strchr(name, '/'))
        return check_executable(name);

    int error = ENOENT;
    for (const char *folder = search_path ? search_path : "/bin:/usr/bin";; folder++) {
        size_t length = strcspn(folder, ":");
        if (length + 2 + name_length < RK_MAX_PATH) {
            memcpy(found, folder, length);
            rk_append_text(rk_append_text(found + length, length ? "/" : "./"), name);
            int result = check_executable(found);
            if (result == 0)
                return 0;
            // A folder that cannot be searched does not mean that the program is there.
            if (result == EACCES && RK_SYSCALL(faccessat, AT_FDCWD, found, F_OK) == 0)
                error = EACCES;
        }
        folder += length;
        if (!*folder)
            return error;
    }
}

bool rk_has_go_note(const char *notes, size_t size)
{
    enum { GO_BUILD_ID = 4 };
    struct {
        Elf64_Nhdr header;
        char owner[4];
    } note;
    for (size_t offset = 0; offset + sizeof note <= size;) {
        memcpy(&note, notes + offset, sizeof note);
        if (note.header.n_type == GO_BUILD_ID && note.owner[0] == 'G' && note.owner[1] == 'o' && !note.owner[2])
            return true;
        offset += sizeof note.header + ((note.header.n_namesz + 3UL) & ~3UL) + ((note.header.n_descsz + 3UL) & ~3UL);
    }
    return false;
}

// Go runs its code on tiny stacks that move, and makes its system calls itself.
static bool has_go_note(long fd, const Elf64_Phdr *segment)
{
    char notes[NOTES_SIZE] = "";
    RK_SYSCALL(pread64, fd, notes, sizeof notes, segment->p_offset);
    return rk_has_go_note(notes, segment->p_filesz < sizeof notes ? segment->p_filesz : sizeof notes);
}

static bool is_loader(const char *path)
{
    return strstr(path, "/ld-linux");
}

static RkAgentOutcome examine_elf(long fd, const Elf64_Ehdr *header, const char *path)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != RK_ELF_MACHINE)
        return RK_AGENT_OTHER_MACHINE;
    RkAgentOutcome outcome = is_loader(path) ? RK_AGENT_LOADS : RK_AGENT_STATIC;
    Elf64_Phdr segments[SEGMENTS_AT_ONCE] = {0};
    for (size_t i = 0; i < header->e_phnum; i++) {
        if (i % SEGMENTS_AT_ONCE == 0)
            RK_SYSCALL(pread64, fd, segments, sizeof segments, header->e_phoff + i * sizeof *segments);
        Elf64_Phdr segment = segments[i % SEGMENTS_AT_ONCE];
        if (segment.p_type == PT_INTERP) {
            char loader[HEAD_SIZE] = "";
            RK_SYSCALL(pread64, fd, loader, sizeof loader - 1, segment.p_offset);
            outcome = strstr(loader, "/ld-musl") ? RK_AGENT_OTHER_LIBC : RK_AGENT_LOADS;
        } else if (segment.p_type == PT_NOTE && has_go_note(fd, &segment)) {
            return RK_AGENT_GO;
        }
    }
    return outcome;
}

static bool changes_identity(const struct stat *status)
{
    return ((status->st_mode & S_ISUID) && status->st_uid != RK_SYSCALL(getuid)) ||
           ((status->st_mode & S_ISGID) && status->st_gid != RK_SYSCALL(getgid));
}

// What cannot be examined is taken to be an ordinary program, which it nearly always is.
static RkAgentOutcome examine_program(const char *path, int interpreters)
{
    struct stat status = {0};
    if (interpreters > MAX_INTERPRETERS || RK_SYSCALL(newfstatat, AT_FDCWD, path, &status, 0) < 0 ||
        !S_ISREG(status.st_mode))
        return RK_AGENT_LOADS;
    union {
        Elf64_Ehdr elf;
        char text[HEAD_SIZE + 1];
    } head = {.text = ""};
    RkAgentOutcome outcome = RK_AGENT_LOADS;
    long fd = RK_SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0) {
        RK_SYSCALL(read, fd, head.text, HEAD_SIZE);
        if (rk_after_prefix(head.text, ELFMAG))
            outcome = examine_elf(fd, &head.elf, path);
        RK_SYSCALL(close, fd);
    }
    if (!rk_after_prefix(head.text, "#!"))
        return changes_identity(&status) ? RK_AGENT_SETUID : outcome;
    char *interpreter = head.text + 2 + strspn(head.text + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    return examine_program(interpreter, interpreters + 1);
}

static const char *last_value(char *const environment[], const char *variable)
{
    const char *value = NULL;
    for (; environment && *environment; environment++)
        value = rk_after_prefix(*environment, variable) ?: value;
    return value;
}

// As the loader will, which complains on the program's stderr if it cannot. `access` knows nothing of a noexec mount or
// of a security module.
static bool can_map(const char *library)
{
    long fd = RK_SYSCALL(openat, AT_FDCWD, library, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    char magic[SELFMAG + 1] = "";
    RK_SYSCALL(read, fd, magic, SELFMAG);
    long address = RK_SYSCALL(mmap, NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    RK_SYSCALL(close, fd);
    if (!rk_syscall_failed(address))
        RK_SYSCALL(munmap, address, 1);
    return rk_after_prefix(magic, ELFMAG) && (!rk_syscall_failed(address) || address == -ENOMEM);
}

static bool can_map_companions(const char *list)
{
    for (size_t length; *list == ':'; list += length) {
        length = strcspn(++list, ":");
        char path[length + 1];
        memcpy(path, list, length);
        path[length] = '\0';
        if (!can_map(path))
            return false;
    }
    return true;
}

static bool can_load_agent(const RkShared *shared)
{
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY};
    RK_SYSCALL(prlimit64, 0, RLIMIT_AS, NULL, &space);
    return space.rlim_cur >= LEAST_ADDRESS_SPACE && can_map(shared->agent_path) &&
           can_map_companions(shared->companions);
}

static bool is_within_reach(const RkShared *shared)
{
    char path[RK_SHARED_PATH_SIZE];
    struct stat namespace = {0};
    rk_shared_path(path, shared->recorder_pid, shared->recorder_fd);
    RK_SYSCALL(newfstatat, AT_FDCWD, "/proc/self/ns/pid", &namespace, 0);
    // faccessat goes by the real user; where the effective one differs, the loader ignores LD_PRELOAD.
    return (!shared->pid_namespace || namespace.st_ino == shared->pid_namespace) &&
           RK_SYSCALL(getuid) == RK_SYSCALL(geteuid) && RK_SYSCALL(getgid) == RK_SYSCALL(getegid) &&
           RK_SYSCALL(faccessat, AT_FDCWD, path, R_OK | W_OK) == 0;
}

static bool is_option(const char *argument, const char *option)
{
    const char *rest = rk_after_prefix(argument, option);
    return rest && !*rest;
}

// As for ldd. Of the loader's options that can precede a program, all but one take a value.
static bool only_lists(const char *path, char *const arguments[], char *const environment[])
{
    if (last_value(environment, "LD_TRACE_LOADED_OBJECTS="))
        return true;
    if (!is_loader(path) || !arguments || !*arguments)
        return false;
    for (arguments++; *arguments && rk_after_prefix(*arguments, "--"); arguments++) {
        if (is_option(*arguments, "--list") || is_option(*arguments, "--verify"))
            return true;
        arguments += arguments[1] && !is_option(*arguments, "--inhibit-cache");
    }
    return !*arguments;
}

RkAgentOutcome rk_preload_outcome(const RkShared *shared, const char *path, char *const arguments[],
                                  char *const environment[])
{
    // The variable is there already when the program is itself `collect`.
    if (last_value(environment, RK_AGENT_VARIABLE) || !is_within_reach(shared))
        return RK_AGENT_OUT_OF_REACH;
    RkAgentOutcome outcome = examine_program(path, 0);
    if ((outcome == RK_AGENT_LOADS || is_loader(path)) && only_lists(path, arguments, environment))
        return RK_AGENT_ONLY_LISTED;
    return outcome == RK_AGENT_LOADS && !can_load_agent(shared) ? RK_AGENT_CANNOT_LOAD : outcome;
}

static size_t count_variables(char *const environment[])
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

static size_t padding_size(const RkShared *shared, char *const environment[])
{
    return shared->trace.kinds & RK_TRACE_RACE
               ? RK_TSAN_OPTIONS_ROOM + strlen(last_value(environment, RK_TSAN_VARIABLE) ?: "")
               : 0;
}

size_t rk_preload_room(const RkShared *shared, char *const environment[])
{
    size_t text_size = sizeof RK_PRELOAD_VARIABLE ":" + strlen(shared->agent_path) + strlen(shared->companions) +
                       strlen(last_value(environment, RK_PRELOAD_VARIABLE) ?: "") + RK_INVITATION_SIZE +
                       padding_size(shared, environment);
    return count_variables(environment) + 3 + text_size / sizeof(char *) + 1;
}

char **rk_preload_environment(const RkShared *shared, char *const environment[], int64_t birth, char **room)
{
    size_t count = count_variables(environment);
    for (size_t i = 0; i < count; i++)
        room[i] = environment[i];
    char **added = room + count, *end = (char *)(added + 3);

    added[0] = end;
    end = rk_append_text(rk_append_text(end, RK_PRELOAD_VARIABLE), shared->agent_path);
    end = rk_append_text(end, shared->companions);
    uint64_t companions = 0;
    for (const char *at = shared->companions; *at; at++)
        companions += *at == ':';
    const char *users_preload = last_value(environment, RK_PRELOAD_VARIABLE);
    if (users_preload)
        end = rk_append_text(rk_append_text(end, ":"), users_preload);

    added[1] = ++end;
    end = rk_append_text(end, RK_AGENT_VARIABLE);
    const uint64_t numbers[] = {shared->recorder_pid, shared->recorder_fd, shared->token, birth, companions};
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++)
        end = rk_append_text(rk_append_number(end, numbers[i]), ":");
    for (size_t i = padding_size(shared, environment); i > 0; i--)
        end = rk_append_text(end, " ");
    added[2] = NULL;
    return added;
}

static char **find_last(char **environment, const char *variable)
{
    char **found = NULL;
    for (; *environment; environment++)
        if (rk_after_prefix(*environment, variable))
            found = environment;
    return found;
}

static void remove_variable(char **place)
{
    memset(*place, 0, strlen(*place)); // /proc/self/environ shows these bytes
    for (; *place; place++)
        place[0] = place[1];
}

bool rk_take_invitation(char **environment, RkInvitation *invitation)
{
    char **ours = find_last(environment, RK_AGENT_VARIABLE);
    if (!ours || !find_last(environment, RK_PRELOAD_VARIABLE))
        return false;
    const char *numbers = rk_after_prefix(*ours, RK_AGENT_VARIABLE);
    invitation->recorder_pid = rk_take_number(&numbers);
    invitation->recorder_fd = rk_take_number(&numbers);
    invitation->token = rk_take_number(&numbers);
    invitation->birth = rk_take_number(&numbers);
    invitation->companions = rk_take_number(&numbers);
    invitation->room = *ours;
    invitation->room_size = strlen(*ours);
    remove_variable(ours);

    char **preload = find_last(environment, RK_PRELOAD_VARIABLE);
    char *value = *preload + strlen(RK_PRELOAD_VARIABLE), *users = value, *end = value + strlen(value);
    for (uint64_t colons = invitation->companions; *users && (*users != ':' || colons-- > 0);)
        users++;
    // A shell keeps one variable of each name, and then ours stands in the place of the user's.
    char *entry = *preload;
    *preload = NULL;
    bool stands_in = *users && !find_last(environment, RK_PRELOAD_VARIABLE);
    *preload = entry;
    if (stands_in) {
        char *new_end = rk_append_text(value, users + 1);
        memset(new_end, 0, end - new_end);
        return true;
    }
    remove_variable(preload);
    // Some runtimes find the auxiliary vector just past the environment, so the gap becomes an entry that they skip.
    environment[count_variables(environment) + 1] = (char *)AT_IGNORE;
    return true;
}
