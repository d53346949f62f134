/* Makes the runtime's calls of the system fail to order. CMakeLists.txt finds the names to wrap in
 * this file. */
#include "tests/runtime/faults.h"

#include "tests/runtime/assertions.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_WORDS = 32, DESCRIPTORS_SEEN = 64 };

bool faults_refuse_swaps;
char faults_complaint[4096];

static int countdown;
static FaultKind fault_kind;
static const char *failed;
static int descriptors;

static int count_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < DESCRIPTORS_SEEN; descriptor++) {
        count += isatty(descriptor) || errno != EBADF;
    }
    return count;
}

void faults_arm(int call, FaultKind kind) {
    descriptors = count_descriptors();
    countdown = call;
    fault_kind = kind;
    failed = NULL;
}

const char *faults_disarm(void) {
    countdown = 0;
    fault_kind = FAULT_ONCE;
    assert_int_equal(count_descriptors(), descriptors);
    return failed;
}

static bool strikes(const char *name, int number) {
    if (countdown > 0 && --countdown == 0) {
        if (fault_kind == FAULT_DEATH) {
            _exit(FAULT_EXIT_STATUS);
        }
        failed = name;
    } else if (!failed || fault_kind != FAULT_FROM_THEN_ON || number != ENOSPC) {
        return false;
    }
    errno = number;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses) */
#define WRAP(name, type, parameters)                                                               \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters
#define FAIL(name, type, failure, number, parameters, arguments)                                   \
    WRAP(name, type, parameters) {                                                                 \
        return strikes(#name, number) ? (failure) : __real_##name arguments;                       \
    }

typedef const char *Path;
typedef int Filter(const struct dirent *entry);
typedef int Order(const struct dirent **left, const struct dirent **right);

FAIL(malloc, void *, NULL, ENOMEM, (size_t bytes), (bytes))
FAIL(aligned_alloc, void *, NULL, ENOMEM, (size_t unit, size_t bytes), (unit, bytes))
FAIL(posix_memalign, int, ENOMEM, ENOMEM, (void **out, size_t unit, size_t bytes),
     (out, unit, bytes))
FAIL(mmap, void *, MAP_FAILED, ENOMEM,
     (void *at, size_t bytes, int mode, int flags, int file, off_t offset),
     (at, bytes, mode, flags, file, offset))
FAIL(pthread_create, int, EAGAIN, EAGAIN,
     (pthread_t * thread, const pthread_attr_t *settings, void *(*run)(void *), void *state),
     (thread, settings, run, state))
FAIL(open, int, -1, EMFILE, (Path path, int flags, unsigned mode), (path, flags, mode))
FAIL(open64, int, -1, EMFILE, (Path path, int flags, unsigned mode), (path, flags, mode))
FAIL(fopen64, FILE *, NULL, EMFILE, (Path path, const char *mode), (path, mode))
FAIL(fdopen, FILE *, NULL, ENOMEM, (int file, const char *mode), (file, mode))
FAIL(opendir, DIR *, NULL, EMFILE, (Path path), (path))
FAIL(scandir, int, -1, ENOMEM, (Path path, struct dirent ***list, Filter *filter, Order *order),
     (path, list, filter, order))
FAIL(realpath, char *, NULL, ENOMEM, (Path path, char *out), (path, out))
FAIL(mkdir, int, -1, ENOSPC, (Path path, unsigned mode), (path, mode))
FAIL(linkat, int, -1, ENOSPC, (int in, Path from, int at, Path to, int flags),
     (in, from, at, to, flags))
FAIL(rename, int, -1, EIO, (Path from, Path to), (from, to))
FAIL(unlink, int, -1, EIO, (Path path), (path))
FAIL(rmdir, int, -1, EIO, (Path path), (path))
FAIL(ftruncate64, int, -1, EIO, (int file, int64_t bytes), (file, bytes))
FAIL(fflush, int, EOF, ENOSPC, (FILE * stream), (stream))

WRAP(renameat2, int, (int in, Path from, int at, Path to, unsigned flags)) {
    return faults_refuse_swaps || strikes("renameat2", EIO)
               ? -1
               : __real_renameat2(in, from, at, to, flags);
}

/* Large writes are short, so that some fail halfway. */
WRAP(write, ssize_t, (int file, const void *data, size_t bytes)) {
    return strikes("write", ENOSPC) ? -1 : __real_write(file, data, bytes > 12000 ? 12000 : bytes);
}

/* Callers may rely on the stream's error flag. Reading sets that, as the stream is for writing. */
WRAP(fwrite, size_t, (const void *data, size_t size, size_t count, FILE *stream)) {
    if (!strikes("fwrite", ENOSPC)) {
        return __real_fwrite(data, size, count, stream);
    }
    assert_true(fgetc(stream) == EOF && ferror(stream));
    errno = ENOSPC;
    return 0;
}

/* No test cuts the power, so none need wait for the disk. */
WRAP(fsync, int, (int file)) {
    (void)file;
    return strikes("fsync", ENOSPC) ? -1 : 0;
}

WRAP(close, int, (int file)) {
    const int result = __real_close(file);
    return strikes("close", EIO) ? -1 : result;
}

WRAP(fclose, int, (FILE * stream)) {
    const int result = __real_fclose(stream);
    return strikes("fclose", ENOSPC) ? EOF : result;
}

WRAP(main, int, (int count, char **words)) {
    (void)count;
    (void)words;
    return faults_test_main();
}

int faults_run_main(char *const *words) {
    char *copy[MOST_WORDS] = {"sample"};
    int count = 1;
    while (*words) {
        copy[count++] = *words++;
    }
    FILE *terminal = stderr;
    memset(faults_complaint, 0, sizeof faults_complaint);
    stderr = fmemopen(faults_complaint, sizeof faults_complaint - 1, "w");
    const int status = __real_main(count, copy);
    __real_fclose(stderr);
    stderr = terminal;
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */
