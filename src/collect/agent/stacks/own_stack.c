#include "collect/agent/stacks/own_stack.h"

#include "collect/agent/base/connection.h"
#include "collect/agent/base/linking.h"
#include "collect/agent/stacks/vm_stacks.h"
#include "collect/shared/preload.h"
#include "unwind/exports.h"
#include "unwind/go_table.h"
#include "unwind/machine.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>

enum { MAX_PERMANENT_OBJECTS = 512 };

static RkRuleCache rules;
static const struct link_map *permanent_objects[MAX_PERMANENT_OBJECTS];
static size_t permanent_count;

void rk_note_permanent_objects(void)
{
    struct dl_find_object found;
    if (_dl_find_object(&rules, &found) != 0)
        return;
    const struct link_map *map = found.dlfo_link_map;
    while (map->l_prev)
        map = map->l_prev;
    for (; map && permanent_count < MAX_PERMANENT_OBJECTS; map = map->l_next)
        permanent_objects[permanent_count++] = map;
}

bool rk_is_permanent_object(const struct link_map *map)
{
    for (size_t i = 0; i < permanent_count; i++)
        if (permanent_objects[i] == map)
            return true;
    return false;
}

bool rk_is_readable(RkAgentThread *thread, uint64_t address)
{
    uint64_t page = address & ~(uint64_t)(RK_PAGE_SIZE - 1);
    if (page == 0 || (page != thread->readable_page && !rk_can_read(page)))
        return false;
    thread->readable_page = page;
    return true;
}

static bool read_word(RkAddressSpace *space, uint64_t address, uint64_t *word)
{
    if (address % sizeof *word != 0 || !rk_is_readable((RkAgentThread *)space, address))
        return false;
    *word = *(const uint64_t *)address;
    return true;
}

void rk_describe_image(RkImage *image, const struct dl_find_object *found)
{
    size_t count;
    const Elf64_Phdr *headers = rk_program_headers(found, &count);
    rk_image_from_memory(image, headers, count, found->dlfo_link_map->l_addr);
}

// FNV-1a. An unloaded library's address and link map often go to the next one, but not its name and build id.
uint64_t rk_identify_object(const struct link_map *map, const RkImage *image)
{
    const uint64_t prime = 0x100000001b3;
    uint64_t hash = 0xcbf29ce484222325;
    for (const char *at = map->l_name; *at; at++)
        hash = (hash ^ (uint8_t)*at) * prime;
    for (size_t i = 0; i < image->build_id_size; i++)
        hash = (hash ^ image->build_id[i]) * prime;
    for (size_t i = 0; i < image->segment_count; i++)
        hash = (hash ^ image->segments[i].size) * prime;
    return hash;
}

// Few threads need more than their first objects. Those stay as they are, since a walk may have pointers to them.
static bool has_room_for_object(RkAgentThread *thread)
{
    if (thread->objects != thread->first_objects || thread->object_count < RK_FIRST_OBJECTS)
        return thread->object_count < RK_THREAD_OBJECTS;
    RkKnownObject *objects = rk_map_private(RK_THREAD_OBJECTS * sizeof *objects);
    if (!objects)
        return false;
    RK_SYSCALL(madvise, objects, RK_THREAD_OBJECTS * sizeof *objects, MADV_DONTFORK);
    for (size_t i = 0; i < RK_FIRST_OBJECTS; i++) {
        objects[i] = thread->first_objects[i];
        objects[i].loaded.image = &objects[i].image;
    }
    atomic_signal_fence(memory_order_seq_cst);
    thread->objects = objects;
    return true;
}

// An object with that identity, else a new one, else the one unused for longest; NULL if this walk needs them all.
static RkKnownObject *place_for(RkAgentThread *thread, uint64_t identity, uint64_t bias)
{
    RkKnownObject *oldest = thread->objects;
    for (RkKnownObject *object = thread->objects; object < thread->objects + thread->object_count; object++) {
        if (object->loaded.identity == identity && (object->last_walk != thread->walks || object->loaded.bias == bias))
            return object;
        if (object->last_walk < oldest->last_walk)
            oldest = object;
    }
    if (has_room_for_object(thread))
        oldest = &thread->objects[thread->object_count++];
    else if (oldest->last_walk == thread->walks)
        return NULL;
    else
        rk_forget_stacks(thread);
    oldest->is_announced = false;
    return oldest;
}

// The first bytes of the build id, if it lies in the page that every object has at its start; else 0.
static uint64_t build_id_start(const RkKnownObject *object)
{
    uint64_t start = 0;
    if (object->image.build_id_size >= sizeof start &&
        (uint64_t)object->image.build_id - object->loaded.start <= RK_PAGE_SIZE - sizeof start)
        __builtin_memcpy(&start, object->image.build_id, sizeof start);
    return start;
}

static bool is_same_library(const RkKnownObject *object, const struct dl_find_object *found)
{
    return object->link_map == found->dlfo_link_map && object->loaded.start == (uint64_t)found->dlfo_map_start &&
           object->loaded.end == (uint64_t)found->dlfo_map_end && object->build_id_start &&
           object->build_id_start == build_id_start(object);
}

// A library loaded with dlopen, if the same one is still there.
static RkKnownObject *recognise(RkAgentThread *thread, RkKnownObject *hinted, const struct dl_find_object *found)
{
    if (is_same_library(hinted, found))
        return hinted;
    for (RkKnownObject *object = thread->objects; object < thread->objects + thread->object_count; object++)
        if (is_same_library(object, found))
            return object;
    return NULL;
}

static RkKnownObject *meet_object(RkAgentThread *thread, RkKnownObject *hinted, uint64_t address)
{
    struct dl_find_object found; // unlike dl_iterate_phdr, this takes no lock
    if (_dl_find_object((void *)address, &found) != 0 || !found.dlfo_link_map)
        return NULL;
    RkKnownObject *object = recognise(thread, hinted, &found);
    if (object)
        return object;
    RkImage image;
    rk_describe_image(&image, &found);
    uint64_t identity = rk_identify_object(found.dlfo_link_map, &image), bias = found.dlfo_link_map->l_addr;
    object = place_for(thread, identity, bias);
    if (!object)
        return NULL;
    object->loaded.end = 0; // should a signal handler leave this half done
    atomic_signal_fence(memory_order_seq_cst);
    object->is_permanent = rk_is_permanent_object(found.dlfo_link_map);
    RkExports exports = rk_exports(&image);
    if (rk_exports_find(&exports, "crosscall2").st_value) // through which C calls Go
        rk_go_locate(&image);
    object->image = image;
    object->link_map = found.dlfo_link_map;
    object->loaded = (RkLoadedObject){.image = &object->image,
                                      .start = (uint64_t)found.dlfo_map_start,
                                      .end = (uint64_t)found.dlfo_map_end,
                                      .bias = bias,
                                      .identity = identity,
                                      .number = object - thread->objects + 1};
    object->build_id_start = build_id_start(object);
    rk_meet_vm(thread, object);
    return object;
}

static inline bool covers(const RkKnownObject *object, uint64_t address)
{
    return address >= object->loaded.start && address < object->loaded.end;
}

static inline bool is_current(const RkAgentThread *thread, const RkKnownObject *object)
{
    return object->is_permanent || object->last_walk == thread->walks;
}

__attribute__((noinline)) static RkKnownObject *search_objects(RkAgentThread *thread, RkKnownObject *hinted,
                                                               uint64_t address)
{
    for (size_t i = 0; !covers(hinted, address) && i < thread->object_count; i++)
        if (covers(&thread->objects[i], address) && is_current(thread, &thread->objects[i]))
            return &thread->objects[i];
    return meet_object(thread, hinted, address);
}

inline RkKnownObject *rk_known_object(RkAgentThread *thread, uint64_t address)
{
    uint16_t *hint = &thread->object_hints[address / RK_PAGE_SIZE % RK_OBJECT_HINTS];
    RkKnownObject *object = &thread->objects[*hint];
    if (!covers(object, address) || !is_current(thread, object)) {
        if (!(object = search_objects(thread, object, address)))
            return NULL;
        *hint = object - thread->objects;
    }
    object->last_walk = thread->walks;
    return object;
}

static const RkLoadedObject *find_object(RkAddressSpace *space, uint64_t address)
{
    return (const RkLoadedObject *)rk_known_object((RkAgentThread *)space, address);
}

void rk_stacks_init(RkAgentThread *thread)
{
    thread->space = (RkAddressSpace){.find_object = find_object, .read_word = read_word, .rules = &rules};
    thread->objects = thread->first_objects;
}

const char *rk_object_path(RkAgentThread *thread, const RkKnownObject *object)
{
    char *buffer = thread->path;
    if (object->loaded.start == getauxval(AT_SYSINFO_EHDR))
        return RK_VDSO_PATH;
    const char *path = rk_is_main_program(object->link_map) ? rk_program_path : object->link_map->l_name;
    size_t length = strlen(path);
    if (length >= RK_MAX_PATH - 2)
        return "";
    long folder_size = path[0] == '/' ? -1 : RK_SYSCALL(getcwd, buffer, RK_MAX_PATH - length - 1);
    if (folder_size <= 0)
        return path;
    rk_append_text(rk_append_text(buffer + folder_size - 1, "/"), path);
    return buffer;
}

__attribute__((noinline)) void rk_announce_object(RkAgentThread *thread, RkKnownObject *object, int64_t time)
{
    const char *path = rk_object_path(thread, object);
    RkObjectRecord record = {.header = {.kind = RK_RECORD_OBJECT, .time = time},
                             .start = object->loaded.start,
                             .number = object->loaded.number,
                             .build_id_size = object->image.build_id_size};
    for (size_t i = 0; i < record.build_id_size; i++)
        record.build_id[i] = object->image.build_id[i];
    if (rk_ring_push(thread, &record.header, offsetof(RkObjectRecord, path), path, strlen(path) + 1))
        object->is_announced = true;
}

// Sends only what differs from the last stack, which for a deep one is little.
static bool push_frames(RkAgentThread *thread, size_t depth, int64_t time, uint16_t stack_id)
{
    size_t kept = 0;
    while (kept < depth && kept < thread->last_depth && thread->frames[kept] == thread->last_frames[kept])
        kept++;
    thread->last_depth = 0; // until it is true again
    for (size_t i = kept; i < depth; i++) {
        uint16_t number = rk_frame_object(thread->frames[i]);
        if (number && !thread->objects[number - 1].is_announced)
            rk_announce_object(thread, &thread->objects[number - 1], time);
        thread->last_frames[i] = thread->frames[i];
    }
    RkStackRecord record = {.header = {.kind = RK_RECORD_STACK, .stack_id = stack_id, .time = time}, .kept = kept};
    if (!rk_ring_push(thread, &record.header, sizeof record, thread->frames + kept,
                      (depth - kept) * sizeof(RkWalkFrame)))
        return false;
    thread->last_depth = depth;
    return true;
}

static size_t walk(RkAgentThread *thread, const RkRegisters *registers, bool is_sp_sound, int64_t time)
{
    uint64_t sp = registers->value[RK_REGISTER_SP];
    rk_begin_walk_at(thread, sp);
    if (thread->space.window_size && !is_sp_sound && !rk_is_readable(thread, sp))
        thread->space.window_size = 0;
    if (rk_generating_vm)
        rk_known_object(thread, rk_generating_vm);
    // The first walk through a virtual machine is the one that finds it.
    size_t depth = thread->vms ? 0 : rk_walk(&thread->space, registers, thread->frames);
    return thread->vms ? rk_walk_with_vms(thread, registers, is_sp_sound, time) : depth;
}

size_t rk_push_stack(RkAgentThread *thread, const RkRegisters *registers, bool is_sp_sound, int64_t time,
                     uint16_t stack_id)
{
    size_t depth = walk(thread, registers, is_sp_sound, time);
    return push_frames(thread, depth, time, stack_id) ? depth : 0;
}

const void *rk_allocator_library;

size_t rk_push_traced_stack(RkAgentThread *thread, const RkRegisters *registers, uint64_t wrapper, int64_t time,
                            uint16_t stack_id)
{
    size_t depth = walk(thread, registers, true, time);
    const RkLoadedObject *agent = wrapper ? find_object(&thread->space, wrapper) : NULL;
    if (agent && depth > 0 && depth < RK_WALK_MAX_FRAMES)
        thread->frames[depth++] = rk_frame(agent->number, wrapper - 1 - agent->bias);
    RkKnownObject *allocator = rk_allocator_library ? rk_known_object(thread, (uint64_t)rk_allocator_library) : NULL;
    if (allocator && !allocator->is_announced)
        rk_announce_object(thread, allocator, time);
    return push_frames(thread, depth, time, stack_id) ? depth : 0;
}

typedef struct {
    const RkRegisters *registers; // NULL for no walk
    uint64_t callee;
} Request;

static void push_requested(RkAgentThread *thread, void *argument)
{
    const Request *request = argument;
    int64_t time = rk_now();
    rk_begin_walk(thread);
    size_t depth = request->registers ? walk(thread, request->registers, true, time) : 0;
    const RkLoadedObject *object = request->callee ? find_object(&thread->space, request->callee) : NULL;
    if (object && depth < RK_WALK_MAX_FRAMES)
        thread->frames[depth++] = rk_frame(object->number, request->callee - object->bias);
    push_frames(thread, depth, time, 0);
}

void rk_push_own_stack(RkAgentThread *thread, uint64_t callee)
{
    RkRegisters registers = {0};
    rk_machine_from_here(&registers);
    rk_call_on_work_stack(push_requested, thread, &(Request){&registers, callee});
}

void rk_push_callers_stack(RkAgentThread *thread, const void *frame, uint64_t callee)
{
    RkRegisters registers = {0};
    rk_leave_agent(&registers, frame);
    rk_call_on_work_stack(push_requested, thread, &(Request){&registers, callee});
}

void rk_push_entry_point(RkAgentThread *thread, uint64_t address)
{
    rk_call_on_work_stack(push_requested, thread, &(Request){NULL, address});
}
