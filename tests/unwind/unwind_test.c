// Holds the unwinder to two peers: libgcc's, through `backtrace`, and libdw's reading of the same unwind entries.
#include "support/support.h"
#include "unwind/machine.h"
#include "unwind/walk.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_OBJECTS = 64, PEER_FRAMES = 3 * RK_WALK_MAX_FRAMES };

static struct {
    RkAddressSpace space;
    RkRuleCache rules;
    int pipe[2];
    size_t count;
    RkImage images[MAX_OBJECTS];
    RkLoadedObject objects[MAX_OBJECTS];
} self;

static int add_object(struct dl_phdr_info *info, G_GNUC_UNUSED size_t size, G_GNUC_UNUSED void *data)
{
    size_t index = self.count++;
    RkImage *image = &self.images[index];
    rk_image_from_memory(image, info->dlpi_phdr, info->dlpi_phnum, info->dlpi_addr);
    const RkSegment *last = &image->segments[image->segment_count - 1];
    self.objects[index] = (RkLoadedObject){image,
                                           (uint64_t)image->segments[0].bytes,
                                           (uint64_t)last->bytes + last->size,
                                           info->dlpi_addr,
                                           info->dlpi_addr,
                                           .number = index + 1};
    return self.count == MAX_OBJECTS;
}

static const RkLoadedObject *find_object(G_GNUC_UNUSED RkAddressSpace *space, uint64_t address)
{
    for (size_t i = 0; i < self.count; i++)
        if (address >= self.objects[i].start && address < self.objects[i].end)
            return &self.objects[i];
    return NULL;
}

// The kernel refuses to write from an address that cannot be read. Unlike process_vm_readv, this works under qemu-user.
static bool read_word(G_GNUC_UNUSED RkAddressSpace *space, uint64_t address, uint64_t *word)
{
    return syscall(SYS_write, self.pipe[1], address, sizeof *word) == sizeof *word &&
           read(self.pipe[0], word, sizeof *word) == sizeof *word;
}

static void describe_self(void)
{
    self.space = (RkAddressSpace){.find_object = find_object, .read_word = read_word, .rules = &self.rules};
    ck_assert_int_eq(pipe(self.pipe), 0);
    dl_iterate_phdr(add_object, NULL);
}

// A caller's frame is one byte before the return address, unless a signal interrupted it.
static void assert_same_frame(RkWalkFrame frame, void *peer)
{
    if (frame == RK_FRAME_UNKNOWN_CODE) { // an emulator's signal trampoline
        ck_assert_ptr_null(find_object(NULL, (uint64_t)peer));
        return;
    }
    ck_assert_uint_ne(rk_frame_object(frame), 0);
    ck_assert_uint_le((uint64_t)peer - (self.objects[rk_frame_object(frame) - 1].bias + rk_frame_address(frame)), 1);
}

static size_t walks_compared;

// Under this name a sanitizer adds no frame of its own.
int libc_backtrace(void **frames, int room) __asm__("__backtrace");

__attribute__((noinline)) static void compare_walks(void)
{
    static void *peer[PEER_FRAMES];
    static RkWalkFrame frames[RK_WALK_MAX_FRAMES];
    RkRegisters registers = {0};
    rk_machine_from_here(&registers);
    size_t depth = rk_walk(&self.space, &registers, frames), peer_depth = libc_backtrace(peer, PEER_FRAMES);
    ck_assert_uint_eq(depth, MIN(peer_depth, RK_WALK_MAX_FRAMES));
    for (size_t i = 0; i + 1 < depth; i++) {
        if (peer_depth > depth && i == depth / 2 - 1)
            ck_assert_uint_eq(frames[i], RK_FRAME_TRUNCATED);
        else
            assert_same_frame(frames[i], peer[(i < depth / 2 ? peer_depth : depth) - 1 - i]);
    }
    walks_compared++;
}

static int compare_in_callback(G_GNUC_UNUSED const void *a, G_GNUC_UNUSED const void *b)
{
    compare_walks();
    return 0;
}

static void sort_in_handler(G_GNUC_UNUSED int number)
{
    qsort((int[]){1, 2}, 2, sizeof(int), compare_in_callback); // NOLINT(bugprone-signal-handler): raised, not sent
}

// Its frames vary in size and alignment, so they need the frame pointer or an expression.
__attribute__((noinline)) static void descend(int depth)
{
    volatile char varying[depth % 50 + 1];
    _Alignas(64) volatile char aligned = 0;
    varying[0] = aligned;
    if (depth > 0)
        descend(depth - 1);
    else
        raise(SIGUSR1);
    aligned = varying[0];
}

START_TEST(a_walk_matches_libgcc)
{
    static const int depths[] = {0, 10, 1500, 2500, 5000};
    describe_self();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = sort_in_handler}, NULL);
    for (int round = 0; round < 2; round++) // the second uses cached rules
        descend(depths[_i]);
    ck_assert_uint_ge(walks_compared, 2); // a sanitizer's qsort compares more often
}

static size_t walks_from_outside;

// /proc gives no more than this of a blocked thread.
static void walk_from_outside(G_GNUC_UNUSED int number, G_GNUC_UNUSED siginfo_t *info, void *context)
{
    static RkWalkFrame frames[RK_WALK_MAX_FRAMES], peer[RK_WALK_MAX_FRAMES];
    RkRegisters all, few;
    rk_machine_from_context(&all, context);
    rk_machine_from_syscall(&few, all.value[RK_REGISTER_SP], all.value[RK_REGISTER_PC], NULL);
    size_t depth = rk_walk(&self.space, &all, peer);
    ck_assert_uint_gt(depth, 12);
    ck_assert_uint_ne(peer[0], RK_FRAME_UNWIND_FAILED);
    ck_assert_uint_eq(rk_walk(&self.space, &few, frames), depth);
    ck_assert_mem_eq(frames, peer, depth * sizeof *frames);
    walks_from_outside++;
}

// `kill` has no frame of its own.
__attribute__((noinline)) static void call_leaf(void)
{
    volatile int result = kill(getpid(), SIGUSR1);
    ck_assert_int_eq(result, 0);
}

static void call_raise(void)
{
    ck_assert_int_eq(raise(SIGUSR1), 0);
}

__attribute__((noinline)) static void descend_plainly(int depth, bool to_leaf)
{
    volatile char varying[depth + 1];
    varying[0] = 0;
    if (depth > 0)
        descend_plainly(depth - 1, to_leaf);
    else if (to_leaf)
        call_leaf();
    else
        call_raise();
    ck_assert_int_eq(varying[0], 0);
}

START_TEST(a_blocked_thread_needs_only_its_stack_pointer)
{
    describe_self();
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = walk_from_outside, .sa_flags = SA_SIGINFO}, NULL);
    descend_plainly(10, true);
    descend_plainly(10, false);
    ck_assert_uint_eq(walks_from_outside, 2);
}

static const char *libc_path(void)
{
    Dl_info info;
    ck_assert(dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &info));
    return info.dli_fname;
}

START_TEST(every_entry_of_libc_reads_as_libdw_reads_it)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(libc_path(), FALSE, NULL);
    RkImage image;
    ck_assert(rk_image_from_file(&image, (uint8_t *)g_mapped_file_get_contents(file), g_mapped_file_get_length(file)));
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    Dwarf_CFI *peer = dwarf_getcfi_elf(elf);
    size_t compared = 0;
    for (uint64_t address = 0; address < g_mapped_file_get_length(file); address += 61) {
        RkCfiFrame ours;
        g_autofree Dwarf_Frame *theirs = NULL;
        bool found = rk_cfi_find(&image, address, &ours);
        if (found != (dwarf_cfi_addrframe(peer, address, &theirs) == 0))
            ck_abort_msg("only one has an entry for %#lx", address);
        Dwarf_Op *cfa;
        size_t count;
        if (!found || ours.row.cfa_expression || dwarf_frame_cfa(theirs, &cfa, &count) != 0)
            continue;
        if (cfa->atom != DW_OP_bregx || cfa->number != ours.row.cfa_register ||
            (int64_t)cfa->number2 != ours.row.cfa_offset)
            ck_abort_msg("the CFA differs at %#lx", address);
        compared++;
    }
    ck_assert_uint_gt(compared, 10000);
    dwarf_cfi_end(peer);
    elf_end(elf);
}

START_TEST(a_walk_through_garbage_ends_and_says_so)
{
    static uint64_t stack[512];
    static RkWalkFrame frames[RK_WALK_MAX_FRAMES];
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    size_t failed = 0, walks = 2000;
    describe_self();
    for (size_t walk = 0; walk < walks; walk++) {
        for (size_t i = 0; i < G_N_ELEMENTS(stack); i++) {
            // Not the program itself, where a sanitizer forbids reading between the variables.
            const RkLoadedObject *object = &self.objects[g_rand_int_range(random, 1, self.count)];
            stack[i] = i % 3 ? object->start + g_rand_int(random) % (object->end - object->start)
                             : (uint64_t)&stack[g_rand_int(random) % G_N_ELEMENTS(stack)];
        }
        RkRegisters registers;
        rk_machine_from_syscall(&registers, (uint64_t)stack, stack[1], NULL);
        ck_assert_uint_ge(rk_walk(&self.space, &registers, frames), 1);
        failed += frames[0] == RK_FRAME_UNWIND_FAILED;
    }
    ck_assert_uint_gt(failed, walks * 9 / 10);
}

START_TEST(a_negative_address_leaves_a_frame_its_object)
{
    RkWalkFrame frame = rk_frame(3, 0xffffffffff701047);
    ck_assert_uint_eq(rk_frame_object(frame), 3);
    ck_assert_uint_eq(rk_frame_address(frame), 0xffffffffff701047);
    ck_assert_uint_eq(rk_frame_address(rk_frame(0, 0xffff80001000)), 0xffff80001000); // generated code on aarch64
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("unwind");
    TCase *tests = test_case_new(suite, "unwind");
    tcase_add_loop_test(tests, a_walk_matches_libgcc, 0, 5);
    tcase_add_test(tests, every_entry_of_libc_reads_as_libdw_reads_it);
    tcase_add_test(tests, a_walk_through_garbage_ends_and_says_so);
    tcase_add_test(tests, a_blocked_thread_needs_only_its_stack_pointer);
    tcase_add_test(tests, a_negative_address_leaves_a_frame_its_object);
    return suite;
}
