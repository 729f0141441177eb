// Puts the frames of a virtual machine, such as CPython, among the native ones.
//
//   native frames           the machine's, with anchors             the mixed stack
//   main                                                            main
//   eval   sp 900..800      <module> at 850, parse at 850           eval, <module>, parse
//   sort   sp 800..700                                              sort
//   eval   sp 700..600      key at 650                              eval, key
//
// An anchor is an address within the native frame that runs the machine's frame. A machine is found by what its load
// object exports, and is asked only about stacks that pass through that object, so other programs do no more than test
// a byte. This folder serves the agent (agent/stacks/vm_stacks.h) and `collect` (code/vm_reader.h) alike: it is
// async-signal-safe, and reads the machine's memory through memory.h alone.
//
// A machine that generates code, as HotSpot does, has its frames on the native stack itself. The unwinder hands it each
// run of those, and goes on from the native frame that it gives back.
//
// A new machine is a folder here with an RkVmKind, a row of RK_VM_KINDS, and its state in RkVm.
#pragma once

#include "collect/runtimes/hotspot/state.h"
#include "collect/runtimes/memory.h"
#include "collect/runtimes/python/state.h"
#include "collect/runtimes/v8/state.h"
#include "unwind/exports.h"
#include "unwind/walk.h"

// Each has an RkVmKind called rk_NAME_vm.
#define RK_VM_KINDS(X) X(PYTHON, python) X(HOTSPOT, hotspot) X(V8, v8)

#define RK_VM_ID(id, name) RK_VM_##id,
typedef enum { RK_VM_KINDS(RK_VM_ID) RK_VM_KIND_COUNT } RkVmId;

// One machine in one process.
typedef struct {
    RkVmId id;
    const char *refusal; // why its frames cannot be read, as a noun: "a free-threaded build of Python"; or NULL
    uint64_t identity;   // of its load object
    uint64_t bias;
    uint64_t code;     // an address in the file of any of its code
    bool is_permanent; // it may be asked even about a stack that was not walked as far as its object
    union {
        RkPython python;
        RkHotspot hotspot;
        RkV8 v8;
    };
} RkVm;

// The machines that a process has loaded. Bit N of RkLoadedObject.vms stands for the Nth. All zeros when empty.
enum { RK_MOST_VMS = 8 };
typedef struct {
    size_t count;
    RkVm vms[RK_MOST_VMS];
} RkVms;

// One without a key is native code, and `function` is its RkWalkFrame.
typedef struct {
    uint64_t key;      // a hash of all that `describe` would say; it differs for new code at an old address
    uint64_t function; // these two mean what the machine likes
    int64_t position;
    uint64_t anchor;
} RkVmFrame;

enum { RK_VM_NAME_SIZE = 512, RK_VM_FILE_SIZE = 4096, RK_VM_THREAD_NAME_SIZE = 128 };

// In place of a line, for code that the machine has generated for its own use.
#define RK_VM_OWN_CODE UINT32_MAX

// A line of a function. The texts are UTF-8.
typedef struct {
    uint32_t line; // 0 if unknown
    char name[RK_VM_NAME_SIZE];
    char file[RK_VM_FILE_SIZE];
} RkVmSite;

enum { RK_VM_THREAD_HINTS = 1024 };

// The frames of a stack that have no unwind entries, innermost first.
typedef struct {
    uint64_t base;
    const uint32_t *frame_pointers; // from `base`
    size_t count;
} RkFrameChain;

// The working memory of a walk. It starts as zeros, but for the callbacks and `tid`.
typedef struct RkVmWalk RkVmWalk;
struct RkVmWalk {
    RkVmMemory memory; // first, so that its callback finds the walk
    // Gives a frame of `rk_vm_frame`, or RK_FRAME_TORN.
    RkWalkFrame (*name)(RkVmWalk *walk, RkVm *vm, const RkVmFrame *frame);
    // For a stack that the thread has since left: whether the frames just read were also those of then. Else NULL.
    bool (*is_as_sampled)(RkVmWalk *walk, RkVm *vm);
    bool is_at_call; // the thread has called the agent, so its frames lead to no page that has been unmapped
    int32_t tid;     // 0 for the calling thread

    RkAddressSpace *space;
    RkVms *vms;
    size_t depth; // of the stack so far; 0 if only the keys are wanted
    size_t found; // how many frames the machine has given
    RkVmFrame vm_frames[RK_WALK_MAX_FRAMES];
    RkWalkFrame frames[2 * RK_WALK_MAX_FRAMES]; // outermost first
    uint64_t stack_pointers[2 * RK_WALK_MAX_FRAMES];
    uint64_t thread_hints[RK_VM_THREAD_HINTS]; // by tid, for the machine's use
    RkGeneratedCode generated;
    RkV8Cache v8;
    RkVmSite site;
    char thread_name[RK_VM_THREAD_NAME_SIZE]; // what the machine calls the thread, or ""
};

// A thread that waits on a futex.
typedef struct {
    const char *const *functions; // of the machine's frames, innermost first
    size_t function_count;        // at least 1
    const char *file;             // of the innermost
    const char *own_code;         // the innermost frame of RK_VM_OWN_CODE within that, or NULL
    const RkImage *image;         // of its load object
    const uint64_t *calls;        // the addresses in that file of the native frames within that frame
    size_t call_count;
} RkVmWaiter;

typedef struct {
    enum { RK_VM_IDLES, RK_VM_WAITS_FOR_LOCK, RK_VM_SLEEPS } kind;
    // If the futex is the thread's own and so does not tell locks apart: the lock's kind, and the function that takes
    // it.
    const char *lock, *taker;
} RkVmWait;

typedef struct {
    const char *object;     // what reports call the load object of its functions
    const char *own_object; // and that of RK_VM_OWN_CODE

    // Whether the object is such a machine. Sets `code` and its state, or else `refusal`.
    bool (*recognize)(RkVm *vm, const RkExports *exports);

    // A machine has either the next two, or `leave_code`.
    // Calls `rk_vm_add_frame` for each of the thread's frames, innermost first, and may set `thread_name`. False if
    // they are torn.
    bool (*read_frames)(RkVm *vm, RkVmWalk *walk);
    // How many bytes from `frame->function` on are the function's own; a thread that runs it points there.
    uint64_t (*function_size)(const RkVm *vm, RkVmMemory *memory, const RkVmFrame *frame);
    // As `read_frames`, for the run of frames at the program counter; moves the registers as RkGeneratedCode does.
    // False if the code is not the machine's. It forgets the pages of `memory` itself, and may yet set `refusal`.
    bool (*leave_code)(RkVm *vm, RkVmWalk *walk, RkRegisters *registers, bool interrupted);
    // Only if all that code keeps frame pointers: a hash of what, beside their return addresses, tells such frames
    // apart.
    uint64_t (*hash_chain)(RkVm *vm, RkVmWalk *walk, RkFrameChain chain);

    bool (*describe)(RkVm *vm, RkVmMemory *memory, const RkVmFrame *frame, RkVmSite *site);

    // Whether a wait that looks like one for a condition is really for a lock: by its address, as one of the machine's
    // own, whose name the first gives; or by its stack, as one of the program's. Either may be NULL.
    const char *(*own_lock_at)(const RkVm *vm, uint64_t address);
    RkVmWait (*classify_wait)(RkVm *vm, const RkVmWaiter *waiter);
} RkVmKind;

#define RK_DECLARE_VM(id, name) extern const RkVmKind rk_##name##_vm;
RK_VM_KINDS(RK_DECLARE_VM)

const RkVmKind *rk_vm_kind(RkVmId id);

// Leaves `identity`, `bias` and `is_permanent` to the caller.
bool rk_vm_recognize(RkVm *vm, const RkImage *image);

// Adds the machine unless it is there, and returns its bit; 0 if it is refused, or there is no room.
uint8_t rk_vms_add(RkVms *vms, const RkVm *vm);

// As `rk_walk`, with the machines' frames. Where those are torn, RK_FRAME_TORN stands for them all.
size_t rk_walk_mixed(RkVmWalk *walk, RkVms *vms, RkAddressSpace *space, const RkRegisters *registers,
                     RkWalkFrame frames[RK_WALK_MAX_FRAMES]);

// Adds to `hash` the frames of the machines that have these bits. False if they are torn.
bool rk_vms_hash_frames(RkVmWalk *walk, RkVms *vms, uint8_t bits, RkFrameChain chain, unsigned __int128 *hash);

// For the machines. As in `rk_walk`, the second half of the frames wraps around, so a deep stack keeps both its ends.

enum { RK_VM_HALF = RK_WALK_MAX_FRAMES / 2 };

// A torn list may run in a circle. Brent's method finds that within three rounds. Starts as zeros.
typedef struct {
    uint64_t steps, mark;
} RkVmCircleCheck;

static inline bool rk_vm_runs_in_circle(RkVmCircleCheck *check, uint64_t node)
{
    bool is_back = node == check->mark;
    check->mark = check->steps & (check->steps + 1) ? check->mark : node;
    check->steps++;
    return is_back;
}

static inline void rk_vm_add_frame(RkVmWalk *walk, RkVmFrame frame)
{
    walk->vm_frames[walk->found < RK_VM_HALF ? walk->found : RK_VM_HALF + walk->found % RK_VM_HALF] = frame;
    walk->found++;
}

static inline size_t rk_vm_kept_count(const RkVmWalk *walk)
{
    return walk->found < RK_WALK_MAX_FRAMES ? walk->found : RK_WALK_MAX_FRAMES;
}

// Innermost first.
static inline RkVmFrame *rk_vm_kept_frame(RkVmWalk *walk, size_t index)
{
    bool wraps = index >= RK_VM_HALF && walk->found > RK_WALK_MAX_FRAMES;
    return &walk->vm_frames[wraps ? RK_VM_HALF + (index + walk->found) % RK_VM_HALF : index];
}

static inline uint64_t rk_vm_hash(uint64_t hash, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
