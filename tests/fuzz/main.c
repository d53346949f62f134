/* libFuzzer's entry points, and what the targets share. */
#include "tests/fuzz/fuzz.h"

#include <sanitizer/asan_interface.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

#include "support/text.h"

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static const FuzzTarget *const targets[] = {
    &target_program_desc, &target_pir,  &target_ir_text,    &target_tensors,
    &target_pickle,       &target_npy,  &target_npz,        &target_config,
    &target_slots,        &target_blob, &target_checkpoint, &target_run};

enum { MOST_CPU_SECONDS = 10 }; /* for one input */

static const FuzzTarget *target;
static bool is_verbose;
static const char *models = ".";
static const char *scratch = ".";

void fuzz_break(const char *promise, const char *file, int line) {
    fprintf(stderr, "%s:%d: broken promise: %s\n", file, line, promise);
    abort();
}

const char *fuzz_models(void) {
    return models;
}

const char *fuzz_take_model(Context *context, Bytes *input) {
    const char *text = (const char *)input->data;
    const size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_-.");
    if (text[0] == '.' || text[length] != '\n') {
        context_fail(context, "the input names no model");
    }
    *input = (Bytes){input->data + length + 1, input->size - length - 1};
    return string_copy(context, text, length);
}

const char *fuzz_file(Context *context, const char *name, Bytes contents) {
    const char *path = path_join(context, scratch, name);
    remove(path); /* file systems flush a file that is replaced in any other way */
    FILE *file = fopen(path, "wb");
    PROMISE(file && fwrite(contents.data, 1, contents.size, file) == contents.size);
    PROMISE(fclose(file) == 0);
    return path;
}

void fuzz_touch(const void *data, size_t size) {
    if (size > 0) {
        PROMISE(data && !__asan_region_is_poisoned((void *)data, size));
    }
}

size_t fuzz_choose(uint64_t *random, size_t count) {
    *random = *random * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*random >> 33) % count;
}

int64_t fuzz_awkward_integer(uint64_t *random, int64_t previous) {
    static const int64_t far[] = {INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, INT64_C(1) << 32,
                                  1 << 30,   1 << 16,   255,       -100,      64};
    switch (fuzz_choose(random, 4)) {
    case 0:
        return far[fuzz_choose(random, COUNT_OF(far))];
    case 1:
        return (int64_t)((uint64_t)previous + fuzz_choose(random, 2) * 2 - 1);
    case 2:
        return (int64_t)fuzz_choose(random, 3) - 1;
    default:
        return (int64_t)fuzz_choose(random, 16) - 4;
    }
}

static const char *find_option(int count, char **words, const char *start, const char *otherwise) {
    for (int i = 1; i < count; i++) {
        if (string_starts_with(words[i], start)) {
            return words[i] + strlen(start);
        }
    }
    return otherwise;
}

/* libFuzzer's own timeout goes by the clock, so a busy machine would trip it. */
static void report_hang(int signal_number) {
    (void)signal_number;
    __sanitizer_report_error_summary("SUMMARY: it hangs");
    abort();
}

static void limit_cpu_time(int seconds) {
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {.tv_sec = seconds}}, NULL);
}

/* libFuzzer passes over the words that start with two dashes. */
int LLVMFuzzerInitialize(int *count, char ***words) {
    models = find_option(*count, *words, "--models=", models);
    scratch = find_option(*count, *words, "--scratch=", scratch);
    is_verbose = find_option(*count, *words, "--verbose", NULL) != NULL;
    const char *name = find_option(*count, *words, "--target=", "");
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        target = string_equals(targets[i]->name, name) ? targets[i] : target;
    }
    if (!target) {
        fputs("usage: fuzzer --target=NAME [--models=DIR] [--scratch=DIR] [--verbose] ...\n",
              stderr);
        exit(2);
    }
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = report_hang}, NULL);
    if (target->prepare) {
        target->prepare();
    }
    return 0;
}

typedef struct Trial {
    Context *context;
    uint8_t *data;
    size_t size;
    size_t room;
    uint64_t random;
    size_t new_size;
} Trial;

/* As with a file that pdcc has read, a zero byte follows the input. */
static void test(void *argument) {
    const Trial *trial = argument;
    const char *copy = string_copy(trial->context, (const char *)trial->data, trial->size);
    target->test(trial->context, (Bytes){(const unsigned char *)copy, trial->size});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Trial trial = {.context = context_create(), .data = (uint8_t *)data, .size = size};
    limit_cpu_time(MOST_CPU_SECONDS);
    const bool is_accepted = context_try(trial.context, test, &trial);
    limit_cpu_time(0);
    PROMISE(is_accepted || context_message(trial.context)[0]);
    if (is_verbose) {
        printf("%s\n", is_accepted ? "accepted" : context_message(trial.context));
    }
    context_destroy(trial.context);
    return 0;
}

static void mutate(void *argument) {
    Trial *trial = argument;
    trial->new_size =
        target->mutate(trial->context, trial->data, trial->size, trial->room, &trial->random);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    Trial trial = {context_create(), data, size, room, seed, 0};
    if (target->mutate && fuzz_choose(&trial.random, 10) > 0) {
        context_try(trial.context, mutate, &trial);
    }
    context_destroy(trial.context);
    return trial.new_size > 0 ? trial.new_size : LLVMFuzzerMutate(data, size, room);
}
