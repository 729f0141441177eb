// Waits. An event does not say which call waited, but its stack does.
#include "experiment/import/gprofng/frame_info.h"
#include "unwind/bytes.h"

#include <elf.h>

enum { UNKNOWN = RK_SYNC_JOIN + 1 }; // as STYPE

typedef struct {
    RkGpProcess *process;
    GHashTable *types; // by stack
} Waits;

static int64_t type_by_name(const char *symbol)
{
    static const struct {
        const char *part;
        int64_t type;
    } types[] = {{"pthread_cond_", RK_SYNC_CONDITION},
                 {"condition_variable", RK_SYNC_CONDITION},
                 {"pthread_mutex_lock", RK_SYNC_MUTEX},
                 {"sem_wait", RK_SYNC_SEMAPHORE},
                 {"pthread_join", RK_SYNC_JOIN}};
    for (size_t i = 0; symbol && i < G_N_ELEMENTS(types); i++)
        if (strstr(symbol, types[i].part))
            return types[i].type;
    return UNKNOWN;
}

// A direct call or jump, or one through the offset table.
typedef struct {
    uint64_t target; // 0 if the instruction is none of these
    bool is_slot;
} Branch;

static Branch branch_at(RkBinary *binary, uint64_t address, bool is_call)
{
    enum { LONGEST = 6, CALL = 0xe8, JUMP = 0xe9, INDIRECT = 0xff, CALL_BY_RIP = 0x15, JUMP_BY_RIP = 0x25 };
    enum { ARM_JUMP = 0x05, ARM_CALL = 0x25, ARM_OFFSET_BITS = 26 };
    g_autoptr(GBytes) bytes = rk_binary_code(binary, address, address + LONGEST);
    RkBytes code = bytes ? rk_bytes(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : (RkBytes){0};
    if (rk_binary_machine(binary) == EM_AARCH64) {
        uint32_t word = rk_bytes_u32(&code);
        int64_t words = (int32_t)(word << (32 - ARM_OFFSET_BITS)) >> (32 - ARM_OFFSET_BITS);
        return (Branch){.target = word >> ARM_OFFSET_BITS == (is_call ? ARM_CALL : ARM_JUMP) ? address + 4 * words : 0};
    }
    uint64_t opcode = rk_bytes_unsigned(&code, 1);
    bool is_slot = opcode == INDIRECT && rk_bytes_unsigned(&code, 1) == (is_call ? CALL_BY_RIP : JUMP_BY_RIP);
    uint64_t target = address + LONGEST - !is_slot + rk_bytes_signed(&code, 4);
    return (Branch){(is_slot || opcode == (is_call ? CALL : JUMP)) && !code.failed ? target : 0, is_slot};
}

// Only another file's function can be one of the wrappers.
static int64_t type_of_target(RkBinary *binary, Branch branch)
{
    if (branch.is_slot)
        return type_by_name(rk_binary_slot_at(binary, branch.target));
    if (!branch.target || rk_binary_symbol_at(binary, branch.target))
        return UNKNOWN;
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(RkSourceFrame));
    rk_binary_resolve(binary, branch.target, frames);
    return type_by_name(g_array_index(frames, RkSourceFrame, 0).symbol);
}

// The callee may have left by a tail call, and then all of those that it has must agree.
static int64_t type_by_call(RkBinary *binary, uint64_t address)
{
    enum { LARGEST_CALLEE = 4096 };
    // On x86, gprofng has moved each return address back to its call.
    Branch call = branch_at(binary, rk_binary_machine(binary) == EM_AARCH64 ? address - 4 : address, true);
    int64_t type = type_of_target(binary, call);
    uint64_t start, end;
    if (type != UNKNOWN || !call.target || call.is_slot || !rk_binary_stretch(binary, call.target, &start, &end) ||
        end - start > LARGEST_CALLEE)
        return type;
    for (uint64_t at = start; at < end; at++) {
        int64_t found = type_of_target(binary, branch_at(binary, at, false));
        if (found != UNKNOWN && type != UNKNOWN && found != type)
            return UNKNOWN;
        type = found == UNKNOWN ? type : found;
    }
    return type;
}

// In gprofng 2.40 every wrapper is its event's leaf, except those of conditions. Later ones leave all of them out.
static int64_t find_type(const RkGpProcess *process, const RkGpEvent *event)
{
    RkGpFileAddress leaf = rk_gp_stacks_leaf(process->stacks, rk_gp_field(event, RK_GP_FRINFO), event->time);
    if (strstr(leaf.path, "/libgp-sync.so"))
        return leaf.binary ? type_by_name(rk_binary_symbol_at(leaf.binary, leaf.address)) : UNKNOWN;
    if (*leaf.path && strverscmp(process->log->collector, "2.41") < 0)
        return RK_SYNC_CONDITION;
    return leaf.binary ? type_by_call(leaf.binary, leaf.address) : UNKNOWN;
}

static int64_t type_of(const Waits *waits, const RkGpEvent *event, uint32_t stack)
{
    void *type;
    if (!g_hash_table_lookup_extended(waits->types, GUINT_TO_POINTER(stack), NULL, &type)) {
        type = GSIZE_TO_POINTER(find_type(waits->process, event));
        g_hash_table_insert(waits->types, GUINT_TO_POINTER(stack), type);
    }
    return (int64_t)GPOINTER_TO_SIZE(type);
}

enum { OBJECT = RK_GP_COMMON, BEGAN, DURATION, TYPE, CONTENDED, UNFINISHED, COLUMNS };

static bool take_waits(void *context, const RkGpEvent *events, size_t count, GError **error)
{
    const Waits *waits = context;
    RkGpExperiment *experiment = waits->process->experiment;
    for (const RkGpEvent *event = events; event < events + count; event++) {
        int64_t cells[COLUMNS] = {[OBJECT] = rk_gp_field(event, RK_GP_SOBJ),
                                  [BEGAN] = rk_gp_field(event, RK_GP_SRQST),
                                  [DURATION] = rk_gp_duration(event, RK_GP_SRQST)};
        rk_gp_read_common(waits->process, event, cells);
        cells[TYPE] = type_of(waits, event, cells[RK_GP_STACK]);
        cells[CONTENDED] = cells[TYPE] == RK_SYNC_MUTEX;
        experiment->unknown_waits += cells[TYPE] == UNKNOWN;
        experiment->packets[RK_GP_SYNC]++;
        if (!rk_packet_sink_add(experiment->sinks[RK_GP_SYNC], cells, error))
            return false;
    }
    return true;
}

bool rk_gp_import_sync(RkGpProcess *process, GError **error)
{
    static const char *const columns[COLUMNS] = {RK_GP_COMMON_NAMES, "SOBJ",       "SRQST", "EVT_TIME", "STYPE",
                                                 "CONTENDED",        "SUNFINISHED"};
    g_autoptr(GHashTable) types = g_hash_table_new(NULL, NULL);
    return rk_gp_replay(process, RK_GP_SYNC, columns, COLUMNS, take_waits, &(Waits){process, types}, error);
}
