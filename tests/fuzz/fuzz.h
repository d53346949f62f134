/* One libFuzzer program serves every target, and --target=NAME chooses among them. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdlib.h>

#include "support/file.h"

/* Changes `size` bytes in place, and returns their new size, or 0 if it found nothing to change. */
typedef size_t Mutator(Context *context, uint8_t *data, size_t size, size_t room, uint64_t *random);

typedef struct FuzzTarget {
    const char *name;
    /* A failure of the context is a refusal, which is right for most inputs. */
    void (*test)(Context *context, Bytes input);
    Mutator *mutate;       /* knows the format, and takes turns with libFuzzer's own; may be NULL */
    void (*prepare)(void); /* may be NULL */
} FuzzTarget;

extern const FuzzTarget target_program_desc, target_pir, target_ir_text;
extern const FuzzTarget target_tensors, target_pickle;
extern const FuzzTarget target_npy, target_npz;
extern const FuzzTarget target_config, target_slots;
extern const FuzzTarget target_blob, target_checkpoint, target_run;

Mutator mutate_protobuf, mutate_text;

/* A broken promise, which counts as a crash. */
#define PROMISE(condition) ((condition) ? (void)0 : fuzz_break(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_break(const char *promise, const char *file, int line);

/* The directory that --models names, with a directory for each model. */
const char *fuzz_models(void);
/* Some inputs are a line with a model's name, then the data. This takes the line off. */
const char *fuzz_take_model(Context *context, Bytes *input);

/* Makes a scratch file of that name hold the bytes, and returns its path. */
const char *fuzz_file(Context *context, const char *name, Bytes contents);
/* Checks that every byte may be read. */
void fuzz_touch(const void *data, size_t size);

/* A number below `count`, and one at or near a boundary. */
size_t fuzz_choose(uint64_t *random, size_t count);
int64_t fuzz_awkward_integer(uint64_t *random, int64_t previous);

#endif
