/* libcublas and libcublasLt. */
#include "work.h"

enum { ALLOC_FAILED = 3, EXECUTION_FAILED = 13, UNSUPPORTED = 15 };

int cublasCreate_v2(void **handle) { return (*handle = mock_make_handle()) ? 0 : ALLOC_FAILED; }

int cublasLtCreate(void **handle) { return cublasCreate_v2(handle); }

int cublasDestroy_v2(void *handle) {
    mock_destroy_handle(handle);
    return 0;
}

int cublasLtDestroy(void *handle) { return cublasDestroy_v2(handle); }

int cublasGetMathMode(void *handle, int *mode) {
    *mode = 0;
    return 0;
}

const char *cublasGetStatusName(int status) {
    return status == ALLOC_FAILED ? "CUBLAS_STATUS_ALLOC_FAILED" : "CUBLAS_STATUS_EXECUTION_FAILED";
}

const char *cublasGetStatusString(int status) { return cublasGetStatusName(status); }

#define COUNTS_IN(count, name) \
    int name(void) { return mock_launch(&mock_counts()->count, #name) ? 0 : EXECUTION_FAILED; }

COUNTS_IN(products, cublasDgemmBatched)
COUNTS_IN(products, cublasDgemmStridedBatched)
COUNTS_IN(products, cublasDgemm_v2)
COUNTS_IN(products, cublasGemmBatchedEx)
COUNTS_IN(products, cublasGemmEx)
COUNTS_IN(products, cublasGemmStridedBatchedEx)
COUNTS_IN(products, cublasLtMatmul)
COUNTS_IN(products, cublasSgemmBatched)
COUNTS_IN(products, cublasSgemmStridedBatched)
COUNTS_IN(products, cublasSgemm_v2)

COUNTS_IN(launches, cublasDgeam)
COUNTS_IN(launches, cublasLtMatrixTransform)
COUNTS_IN(launches, cublasScopy_v2)
COUNTS_IN(launches, cublasSgeam)
COUNTS_IN(launches, cublasSscal_v2)

SUCCEEDS(cublasLtMatmulAlgoConfigSetAttribute)
SUCCEEDS(cublasLtMatmulAlgoInit)
SUCCEEDS(cublasLtMatmulDescCreate)
SUCCEEDS(cublasLtMatmulDescDestroy)
SUCCEEDS(cublasLtMatmulDescSetAttribute)
SUCCEEDS(cublasLtMatmulPreferenceCreate)
SUCCEEDS(cublasLtMatmulPreferenceDestroy)
SUCCEEDS(cublasLtMatmulPreferenceSetAttribute)
SUCCEEDS(cublasLtMatrixLayoutCreate)
SUCCEEDS(cublasLtMatrixLayoutDestroy)
SUCCEEDS(cublasLtMatrixLayoutSetAttribute)
SUCCEEDS(cublasLtMatrixTransformDescCreate)
SUCCEEDS(cublasLtMatrixTransformDescDestroy)
SUCCEEDS(cublasSetMathMode)
SUCCEEDS(cublasSetStream_v2)

MISSING(cublasDgetrfBatched, UNSUPPORTED)
MISSING(cublasDgetriBatched, UNSUPPORTED)
MISSING(cublasLtMatmulAlgoGetHeuristic, UNSUPPORTED)
MISSING(cublasSgetrfBatched, UNSUPPORTED)
MISSING(cublasSgetriBatched, UNSUPPORTED)
