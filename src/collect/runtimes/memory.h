// Checked reads of a virtual machine's memory, from within its process or from outside.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RK_VM_PAGE_SIZE = 4096, RK_VM_PAGES = 512 };

typedef struct RkVmMemory RkVmMemory;
struct RkVmMemory {
    // The bytes of that page, valid until its entry of `pages` is loaded again; NULL if it cannot be read.
    const uint8_t *(*load_page)(RkVmMemory *memory, uint64_t page, size_t entry);
    bool has_failed; // stays set, so that a run of reads needs one test
    struct {
        uint64_t page;
        const uint8_t *bytes;
    } pages[RK_VM_PAGES];
};

static inline void rk_vm_forget_pages(RkVmMemory *memory)
{
    for (size_t entry = 0; entry < RK_VM_PAGES; entry++)
        memory->pages[entry].page = 0;
}

// Spares the check of a page of the calling process that is never unmapped.
static inline void rk_vm_trust_page(RkVmMemory *memory, uint64_t address)
{
    uint64_t page = address - address % RK_VM_PAGE_SIZE;
    size_t entry = address / RK_VM_PAGE_SIZE % RK_VM_PAGES;
    memory->pages[entry].page = 0;
    memory->pages[entry].bytes = (const uint8_t *)page;
    __atomic_signal_fence(__ATOMIC_SEQ_CST); // a signal handler may leave by longjmp
    memory->pages[entry].page = page;
}

// An aligned number of 1, 2, 4 or 8 bytes; 0 if it cannot be read.
__attribute__((always_inline)) static inline uint64_t rk_vm_read(RkVmMemory *memory, uint64_t address, size_t size)
{
    uint64_t offset = address % RK_VM_PAGE_SIZE, page = address - offset, value = 0;
    size_t entry = address / RK_VM_PAGE_SIZE % RK_VM_PAGES;
    if (__builtin_expect(memory->pages[entry].page != page, 0)) {
        memory->pages[entry].page = 0;
        memory->pages[entry].bytes = page ? memory->load_page(memory, page, entry) : NULL;
        __atomic_signal_fence(__ATOMIC_SEQ_CST); // a signal handler may leave by longjmp
        memory->pages[entry].page = memory->pages[entry].bytes ? page : 0;
    }
    if (__builtin_expect(!memory->pages[entry].page || address % size != 0, 0))
        memory->has_failed = true;
    else
        __builtin_memcpy(&value, memory->pages[entry].bytes + offset, size);
    return value;
}

static inline uint64_t rk_vm_word(RkVmMemory *memory, uint64_t address)
{
    return rk_vm_read(memory, address, sizeof(uint64_t));
}

static inline int32_t rk_vm_int(RkVmMemory *memory, uint64_t address)
{
    return (int32_t)rk_vm_read(memory, address, sizeof(int32_t));
}

static inline uint8_t rk_vm_byte(RkVmMemory *memory, uint64_t address)
{
    return rk_vm_read(memory, address, 1);
}
