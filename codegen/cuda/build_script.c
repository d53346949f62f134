/* The kernels are an object library, which keeps the C compiler's flags away from nvcc. */
#include "codegen/cuda/build_script.h"

void device_build_script(Text *text, const Package *package) {
    const char *name = package->options.name;
    const Integers architectures = package->options.architectures;
    text_append(text, "cmake_minimum_required(VERSION 3.18)\n"
                      "if(NOT CMAKE_CUDA_ARCHITECTURES)\n"
                      "  set(CMAKE_CUDA_ARCHITECTURES");
    EACH(k, architectures) {
        text_printf(text, " %d%s", (int)architectures.items[k],
                    k + 1 < architectures.count ? "-real" : "");
    }
    text_printf(text,
                ")\nendif()\n"
                "enable_language(CUDA)\n"
                "find_package(CUDAToolkit 12 REQUIRED)\n"
                "add_library(%s_kernels OBJECT",
                name);
    EACH(k, package->files) {
        if (string_ends_with(package->files.items[k]->name, ".cu")) {
            text_printf(text, "\n  %s", package->files.items[k]->name);
        }
    }
    text_printf(text,
                ")\n"
                "set_target_properties(%s_kernels PROPERTIES CUDA_STANDARD 17\n"
                "  POSITION_INDEPENDENT_CODE ON)\n"
                "target_sources(%s PRIVATE $<TARGET_OBJECTS:%s_kernels>)\n"
                "target_link_libraries(%s PUBLIC CUDA::cudart_static%s stdc++)\n\n",
                name, name, name, name, package->needs_cublas ? " CUDA::cublas" : "");
}
