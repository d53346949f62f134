/* A file's state is its inode, size and time of last change. Unlike the time of modification, no
 * program can set that one back. A directory's state is the names in it. */
#include "cli/memo.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/cache.h"
#include "support/file.h"
#include "support/map.h"
#include "support/text.h"

#define THIS_PROGRAM "/proc/self/exe"

struct Memo {
    Context *context;
    Strings words;
    Digest command;
    Strings paths;
    Map is_noted;
    Digest key;      /* the command's, and each path's state when it was first seen */
    bool is_settled; /* no file was so fresh that a second change could get the same time */
    FileWatcher outer;
};

static uint64_t hash_names(const char *path) {
    uint64_t sum = 0;
    DIR *directory = opendir(path);
    if (directory) {
        for (const struct dirent *entry = readdir(directory); entry; entry = readdir(directory)) {
            sum += hash_bytes(entry->d_name, strlen(entry->d_name));
        }
        closedir(directory);
    }
    return sum;
}

/* Some file systems count in steps of two seconds, and the rest in ticks of the kernel. */
static bool is_fresh(struct timespec change) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const double age =
        difftime(now.tv_sec, change.tv_sec) + (double)(now.tv_nsec - change.tv_nsec) * 1e-9;
    return age < (change.tv_nsec == 0 ? 2.5 : 0.05);
}

/* Returns whether the next change is sure to show. */
static bool add_state(Digest *key, const char *path) {
    digest_add_string(key, path);
    struct stat status;
    if (stat(path, &status) != 0) {
        return true;
    }
    if (S_ISDIR(status.st_mode)) {
        const uint64_t names = hash_names(path);
        digest_add(key, &names, sizeof names);
        return true;
    }
    const int64_t facts[] = {(int64_t)status.st_dev, (int64_t)status.st_ino, status.st_size,
                             status.st_ctim.tv_sec,  status.st_ctim.tv_nsec, status.st_mtim.tv_sec,
                             status.st_mtim.tv_nsec};
    digest_add(key, facts, sizeof facts);
    return S_ISREG(status.st_mode) && !is_fresh(status.st_ctim);
}

static Digest current_key(const Memo *memo, Bytes list) {
    Digest key = memo->command;
    for (size_t at = 0; at < list.size; at += strlen((const char *)list.data + at) + 1) {
        add_state(&key, (const char *)list.data + at);
    }
    return key;
}

Memo *memo_create(Context *context, Strings words, Digest setting) {
    Memo *memo = NEW(context, Memo);
    *memo = (Memo){
        .context = context, .words = words, .command = setting, .is_noted = {.context = context}};
    char directory[4096];
    digest_add_string(&memo->command, getcwd(directory, sizeof directory) ? directory : "");
    EACH(i, words) {
        digest_add_string(&memo->command, words.items[i]);
    }
    return memo;
}

Digest memo_recall(const Memo *memo) {
    return current_key(memo, cache_read(memo->context, memo->command, ".paths"));
}

static void note(void *state, const char *path) {
    Memo *memo = state;
    if (!map_get(&memo->is_noted, path)) {
        path = string_copy(memo->context, path, strlen(path));
        map_put(&memo->is_noted, path, memo);
        PUSH(memo->context, &memo->paths, path);
        memo->is_settled = add_state(&memo->key, path) && memo->is_settled;
    }
}

void memo_begin(Memo *memo) {
    memo->key = memo->command;
    memo->is_settled = path_is_file(THIS_PROGRAM);
    note(memo, THIS_PROGRAM);
    /* Any option may name a file, however that is then opened. */
    EACH(i, memo->words) {
        note(memo, memo->words.items[i]);
    }
    memo->outer = file_watch((FileWatcher){note, memo});
}

bool memo_end(Memo *memo, Digest *key) {
    file_watch(memo->outer);
    Text text = {.context = memo->context};
    EACH(i, memo->paths) {
        text_append_bytes(&text, memo->paths.items[i], strlen(memo->paths.items[i]) + 1);
    }
    const Bytes list = {(const unsigned char *)text_string(&text), text.length};
    *key = current_key(memo, list);
    if (!memo->is_settled || memcmp(key, &memo->key, sizeof *key) != 0) {
        return false;
    }
    cache_write(memo->context, memo->command, ".paths", list);
    return true;
}
