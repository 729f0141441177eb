// Finds the methods that an nmethod runs at an address.
#include "collect/runtimes/hotspot/hotspot.h"

enum { MOST_SCOPES = 256, KNOWN_SCOPES = 1 << 13 };

// An nmethod's debugging information: PcDescs in the order of their addresses, each of which has the innermost of a
// chain of scopes, and the Methods that those refer to by number.
typedef struct {
    uint64_t pcs, pcs_end, scopes, metadata;
} Tables;

static Tables find_tables(const RkJvm *jvm, uint64_t blob)
{
    bool is_apart = rk_jvm_has(jvm, RK_JVM_NMETHOD_IMMUTABLE_DATA); // from 23 on
    uint64_t base = is_apart ? rk_jvm_get(jvm, blob, RK_JVM_NMETHOD_IMMUTABLE_DATA) : blob;
    Tables tables = {.pcs = rk_jvm_part_at(jvm, blob, RK_JVM_NMETHOD_PCS, base),
                     .scopes = rk_jvm_part_at(jvm, blob, RK_JVM_NMETHOD_SCOPES, base)};
    tables.pcs_end = is_apart ? tables.scopes : rk_jvm_part_at(jvm, blob, RK_JVM_NMETHOD_DEPENDENCIES, blob);
    if (rk_jvm_has(jvm, RK_JVM_BLOB_MUTABLE_DATA))
        tables.metadata =
            rk_jvm_part_at(jvm, blob, RK_JVM_BLOB_RELOCATION_SIZE, rk_jvm_get(jvm, blob, RK_JVM_BLOB_MUTABLE_DATA));
    else
        tables.metadata = rk_jvm_part_at(jvm, blob, RK_JVM_NMETHOD_METADATA,
                                         is_apart ? rk_jvm_part_at(jvm, blob, RK_JVM_BLOB_DATA, blob) : blob);
    return tables;
}

// The first that is at or after that offset in the code, or 0.
static uint64_t find_pc_desc(const RkJvm *jvm, const Tables *tables, int32_t offset)
{
    uint64_t size = rk_jvm_offset(jvm, RK_JVM_PC_DESC), count = (tables->pcs_end - tables->pcs) / size, low = 0;
    for (uint64_t high = count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if ((int32_t)rk_jvm_get(jvm, tables->pcs + middle * size, RK_JVM_PC_OFFSET) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? tables->pcs + low * size : 0;
}

// Reading a scope takes about ten pages, each with its check. So all threads share those that have been read. A place's
// scopes are in consecutive entries, innermost first.
typedef struct {
    uint64_t key, method;
    int32_t bci;
    bool is_outermost;
    uint64_t seal; // so that a torn entry matches no place
} Scope;
static volatile Scope known_scopes[KNOWN_SCOPES];

static uint64_t seal_of(Scope scope, uint64_t place)
{
    return rk_vm_hash(rk_vm_hash(place, scope.key) + scope.method, (uint64_t)scope.bci << 1 | scope.is_outermost);
}

static bool add_known_scopes(RkVmWalk *walk, uint64_t place)
{
    for (size_t found = walk->found;; place++) {
        Scope scope = known_scopes[place % KNOWN_SCOPES];
        if (scope.seal != seal_of(scope, place)) {
            walk->found = found;
            return false;
        }
        rk_jvm_add_frame(walk, scope.key, scope.method, scope.bci);
        if (scope.is_outermost)
            return true;
    }
}

static bool add_scope(const RkJvm *jvm, RkVmWalk *walk, uint64_t place, Scope scope)
{
    scope.key = rk_jvm_method_key(jvm, scope.method);
    if (!scope.key)
        return false;
    scope.seal = seal_of(scope, place);
    known_scopes[place % KNOWN_SCOPES] = scope;
    rk_jvm_add_frame(walk, scope.key, scope.method, scope.bci);
    return true;
}

bool rk_jvm_add_scopes(const RkJvm *jvm, RkVmWalk *walk, const RkBlob *blob, uint64_t end, bool is_call)
{
    // No two compilations have one id.
    uint64_t id = rk_jvm_get(jvm, blob->address, RK_JVM_NMETHOD_ID) << 32 | (uint64_t)walk->tid << 1 | is_call;
    uint64_t place = rk_vm_hash(rk_vm_hash(blob->address, id), end);
    if (add_known_scopes(walk, place))
        return true;
    Scope own = {.method = rk_jvm_get(jvm, blob->address, RK_JVM_NMETHOD_METHOD), RK_JVM_NO_BCI, true};
    if (blob->kind == RK_BLOB_NATIVE_METHOD || !end)
        return add_scope(jvm, walk, place, own);
    Tables tables = find_tables(jvm, blob->address);
    uint64_t desc = find_pc_desc(jvm, &tables, (int32_t)(end - blob->code));
    uint32_t offset = desc ? rk_jvm_get(jvm, desc, RK_JVM_PC_SCOPE) : 0;
    if (is_call && (!offset || rk_jvm_get(jvm, desc, RK_JVM_PC_OFFSET) != end - blob->code))
        return false;
    if (!offset)
        return add_scope(jvm, walk, place, own);
    for (size_t depth = 0; offset && depth < MOST_SCOPES; depth++) {
        uint64_t at = tables.scopes + offset;
        offset = rk_jvm_read_number(jvm, &at);
        Scope scope = {.is_outermost = !offset};
        scope.method = rk_vm_word(jvm->memory, tables.metadata + (rk_jvm_read_number(jvm, &at) - 1) * sizeof(uint64_t));
        scope.bci = (int32_t)(rk_jvm_read_number(jvm, &at) + RK_JVM_NO_BCI);
        if ((!offset && own.method && scope.method != own.method) || !add_scope(jvm, walk, place + depth, scope))
            return false;
    }
    return !offset;
}
