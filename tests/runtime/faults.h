/* Makes the runtime's calls of the system fail to order. The linker redirects them here. */
#ifndef TESTS_RUNTIME_FAULTS_H
#define TESTS_RUNTIME_FAULTS_H

#include <stdbool.h>

typedef enum FaultKind {
    FAULT_ONCE,
    FAULT_FROM_THEN_ON, /* as on a full disk, where files can still be deleted */
    FAULT_DEATH         /* the process ends at once, with FAULT_EXIT_STATUS */
} FaultKind;

enum { FAULT_EXIT_STATUS = 77 };

/* Fails call number `call` from now, counting from 1. */
void faults_arm(int call, FaultKind kind);
/* The name of the first function that was failed, or NULL. It fails the test if a descriptor has
 * leaked since they were armed. */
const char *faults_disarm(void);

/* Stands for a file system that cannot swap two folders. */
extern bool faults_refuse_swaps;

/* Runs the `main` that is linked in on `words`, which end with NULL. It returns the exit status,
 * and keeps what went to standard error. */
int faults_run_main(char *const *words);
extern char faults_complaint[4096];

/* The linker makes this the entry point in place of that `main`. */
int faults_test_main(void);

#endif
