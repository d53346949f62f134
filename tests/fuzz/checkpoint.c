/* The files of a trainer's checkpoint: each input is tried as a manifest and as a tensor. */
#include "tests/fuzz/fuzz.h"

#include "runtime/core/checksum.h"
#include "runtime/train/manifest.h"
#include "runtime/train/tensor_file.h"
#include "support/text.h"

static bool try_manifest(pdrt_bytes text) {
    pdrt_manifest manifest = {0};
    pdrt_error error = {0};
    if (pdrt_manifest_parse(text, "checkpoint", &manifest, &error) != PDRT_OK) {
        PROMISE(error.message[0]);
        return false;
    }
    PROMISE(manifest.step >= 0);
    fuzz_touch(manifest.extra.data, manifest.extra.size);
    for (int i = 0; i < manifest.file_count; i++) {
        const pdrt_bytes name = pdrt_manifest_next_file(&manifest).name;
        fuzz_touch(name.data, name.size);
    }
    return true;
}

static pdrt_bytes exact_copy(Context *context, const void *data, size_t size) {
    return (pdrt_bytes){context_copy(context, data, size, 1), size};
}

static void test(Context *context, Bytes input) {
    const pdrt_bytes file = exact_copy(context, input.data, input.size);
    pdrt_tensor tensor = {0};
    if (pdrt_tensor_file_parse(file, &tensor)) {
        fuzz_touch(tensor.data, pdrt_tensor_bytes(&tensor));
        return;
    }
    /* No fuzzer would guess the last line. */
    Text text = {.context = context};
    text_append_bytes(&text, input.data, input.size);
    text_printf(&text, "checksum %lu\n", (unsigned long)pdrt_crc32(0, input.data, input.size));
    if (!try_manifest(file) && !try_manifest(exact_copy(context, text.characters, text.length))) {
        context_fail(context, "it is neither a manifest nor a tensor");
    }
}

const FuzzTarget target_checkpoint = {"checkpoint", test, NULL, NULL};
