/* Runs the blocks of a grid one at a time, and the threads of a block on fibers.
 *
 * A fiber runs thread after thread until one has to wait, and only then is another fiber started.
 * A kernel without barriers or shuffles is thus a plain loop. Blocks and threads go from last to
 * first, so code that counts on the natural order gives wrong results. */
#include "stand_in.hpp"

#include <sys/mman.h>
#include <ucontext.h>

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace stand_in {

enum { WARP = 32, MOST_THREADS = 1024, STACK_BYTES = 128 * 1024, LINE = 64 };

#if defined(__x86_64__)

/* swapcontext makes a system call, which would take most of a cooperative kernel's time. */
struct Place {
    void *stack;
};

extern "C" void stand_in_switch(Place *from, Place *to);
asm(".text\n"
    "stand_in_switch:\n"
    "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
    "  mov %rsp, (%rdi); mov (%rsi), %rsp\n"
    "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
    "  pop %rax; jmp *%rax\n");

static void prepare(Place *place, char *stack, size_t bytes, void (*start)()) {
    void **top = (void **)(stack + bytes);
    top[-2] = (void *)start;
    place->stack = top - 8;
}

#else

using Place = ucontext_t;

static void stand_in_switch(Place *from, Place *to) {
    swapcontext(from, to);
}

static void prepare(Place *place, char *stack, size_t bytes, void (*start)()) {
    getcontext(place);
    place->uc_stack.ss_sp = stack;
    place->uc_stack.ss_size = bytes;
    makecontext(place, start, 0);
}

#endif

struct Barrier {
    unsigned arrived;
    unsigned round;
};

struct Fiber {
    Place place;
    bool exists;
    const Barrier *awaited; /* NULL if it has no thread */
    unsigned round;
};

static const Kernel *current_kernel;
static unsigned thread_count;
static unsigned unstarted;
static Place scheduler;
static Fiber fibers[MOST_THREADS];
static Fiber *current;
static Barrier block_barrier;
static Barrier warp_barriers[MOST_THREADS / WARP];
static uint64_t offered[2][MOST_THREADS]; /* by the parity of the warp's round */

static void run_threads() {
    for (;;) {
        while (unstarted > 0) {
            const unsigned thread = --unstarted;
            threadIdx = thread_count == blockDim.x
                            ? dim3(thread, 0, 0)
                            : dim3(thread % blockDim.x, thread / blockDim.x % blockDim.y,
                                   thread / blockDim.x / blockDim.y);
            current_kernel->run_thread();
        }
        stand_in_switch(&current->place, &scheduler);
    }
}

static void resume(Fiber *fiber) {
    if (!fiber->exists) {
        char *stack = (char *)mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (stack == MAP_FAILED) {
            misuse("there is no memory for a fiber");
        }
        /* The tops are staggered, or they would all compete for the same lines of the cache. */
        prepare(&fiber->place, stack, STACK_BYTES - (size_t)(fiber - fibers) % 61 * 5 * LINE,
                run_threads);
        fiber->exists = true;
    }
    current = fiber;
    fiber->awaited = nullptr;
    stand_in_switch(&scheduler, &fiber->place);
}

static void wait(Barrier &barrier, unsigned expected) {
    if (++barrier.arrived == expected) {
        barrier = {0, barrier.round + 1};
        return;
    }
    const dim3 own = threadIdx;
    current->awaited = &barrier;
    current->round = barrier.round;
    stand_in_switch(&current->place, &scheduler);
    threadIdx = own;
}

static void run_block() {
    unsigned used = 0;
    for (unstarted = thread_count; unstarted > 0;) {
        resume(&fibers[used++]);
    }
    for (bool is_done = false; !is_done;) {
        bool has_moved = false;
        is_done = true;
        for (Fiber *fiber = fibers; fiber < fibers + used; fiber++) {
            if (fiber->awaited && fiber->awaited->round != fiber->round) {
                resume(fiber);
                has_moved = true;
            }
            is_done &= !fiber->awaited;
        }
        if (!is_done && !has_moved) {
            misuse("some threads of a block never reach a barrier or a shuffle");
        }
    }
}

void run_grid(dim3 grid, dim3 block, const Kernel &kernel) {
    gridDim = grid;
    blockDim = block;
    current_kernel = &kernel;
    thread_count = block.x * block.y * block.z;
    for (unsigned z = grid.z; z-- > 0;) {
        for (unsigned y = grid.y; y-- > 0;) {
            for (unsigned x = grid.x; x-- > 0;) {
                blockIdx = dim3(x, y, z);
                run_block();
            }
        }
    }
}

uint64_t exchange_in_warp(unsigned mask, uint64_t bits, int lane_mask) {
    if (mask != ~0U || thread_count % WARP != 0 || lane_mask < 0 || lane_mask >= WARP) {
        misuse("only shuffles within whole warps are supported");
    }
    const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    Barrier &barrier = warp_barriers[thread / WARP];
    uint64_t *round = offered[barrier.round % 2];
    round[thread] = bits;
    wait(barrier, WARP);
    return round[thread ^ (unsigned)lane_mask];
}

} // namespace stand_in

void __syncthreads() {
    stand_in::wait(stand_in::block_barrier, stand_in::thread_count);
}
