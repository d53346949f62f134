/* cuBLAS on OpenBLAS, with cuBLAS's checks of the arguments. */
#include "stand_in.hpp"

#include <cblas.h>
#include <cublas_v2.h>

struct cublasContext {
    cudaStream_t stream;
};

using namespace stand_in;

/* A column-major matrix, before any transposition. */
static bool fits(const float *data, int64_t rows, int64_t columns, int64_t leading, int64_t stride,
                 int64_t batch) {
    if (leading < (rows > 1 ? rows : 1)) {
        return false;
    }
    const int64_t span = (batch - 1) * stride + (columns - 1) * leading + rows;
    if (rows > 0 && columns > 0 && batch > 0 &&
        !is_device_range(data, (size_t)span * sizeof(float))) {
        misuse("a matrix given to cuBLAS does not lie in device memory");
    }
    return true;
}

const char *cublasGetStatusString(cublasStatus_t status) {
    return status == CUBLAS_STATUS_INVALID_VALUE ? "an unsupported value was passed"
                                                 : "the function failed to launch on the GPU";
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    const Call call;
    if (call.fails() || thread_is_capturing()) {
        return CUBLAS_STATUS_ALLOC_FAILED;
    }
    openblas_set_num_threads(1);
    *handle = new cublasContext{nullptr};
    counts.live_allocations++;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    const Call call;
    delete handle;
    counts.live_allocations--;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t, void *workspace, size_t bytes) {
    const Call call;
    return !call.fails() && (uintptr_t)workspace % 256 == 0 && is_device_range(workspace, bytes)
               ? CUBLAS_STATUS_SUCCESS
               : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasSgemmStridedBatched_64(cublasHandle_t handle, cublasOperation_t a_form,
                                            cublasOperation_t b_form, int64_t m, int64_t n,
                                            int64_t k, const float *alpha, const float *a,
                                            int64_t lda, long long a_stride, const float *b,
                                            int64_t ldb, long long b_stride, const float *beta,
                                            float *c, int64_t ldc, long long c_stride,
                                            int64_t batch) {
    const Call call;
    const bool turns_a = a_form == CUBLAS_OP_T;
    const bool turns_b = b_form == CUBLAS_OP_T;
    if (call.fails()) {
        return CUBLAS_STATUS_EXECUTION_FAILED;
    }
    if (m < 0 || n < 0 || k < 0 || batch < 0 ||
        !fits(a, turns_a ? k : m, turns_a ? m : k, lda, a_stride, batch) ||
        !fits(b, turns_b ? n : k, turns_b ? k : n, ldb, b_stride, batch) ||
        !fits(c, m, n, ldc, c_stride, batch)) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    if ((m | n | k | lda | ldb | ldc) > INT32_MAX) {
        misuse("OpenBLAS cannot take a product this large");
    }
    counts.products++;
    enqueue(handle->stream, [=, scale = *alpha, kept = *beta] {
        for (int64_t item = 0; item < batch; item++) {
            cblas_sgemm(CblasColMajor, turns_a ? CblasTrans : CblasNoTrans,
                        turns_b ? CblasTrans : CblasNoTrans, (int)m, (int)n, (int)k, scale,
                        a + item * a_stride, (int)lda, b + item * b_stride, (int)ldb, kept,
                        c + item * c_stride, (int)ldc);
        }
    });
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemm_64(cublasHandle_t handle, cublasOperation_t a_form,
                              cublasOperation_t b_form, int64_t m, int64_t n, int64_t k,
                              const float *alpha, const float *a, int64_t lda, const float *b,
                              int64_t ldb, const float *beta, float *c, int64_t ldc) {
    return cublasSgemmStridedBatched_64(handle, a_form, b_form, m, n, k, alpha, a, lda, 0, b, ldb,
                                        0, beta, c, ldc, 0, 1);
}
