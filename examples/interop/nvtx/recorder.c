// The least of profilers: it prints each range, and the name of each stream.
//
// Its numbers and types are from NVIDIA's headers, so it checks Olivine's against them.

#define NVTX_NO_IMPL
#include <assert.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <string.h>

static _Thread_local int depth;

static nvtxDomainHandle_t create_domain(const char *name) {
    return (nvtxDomainHandle_t)strdup(name);
}

static int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *range) {
    assert(range->version == NVTX_VERSION && range->size == NVTX_EVENT_ATTRIB_STRUCT_SIZE);
    assert(range->colorType == NVTX_COLOR_UNKNOWN && range->payloadType == NVTX_PAYLOAD_UNKNOWN);
    assert(range->messageType == NVTX_MESSAGE_TYPE_ASCII);
    printf("%*s%s@%s\n", 2 * depth, "", (const char *)domain, range->message.ascii);
    return depth++;
}

static int pop(nvtxDomainHandle_t domain) {
    assert(domain && depth > 0);
    return --depth;
}

static void name_stream(void *stream, const char *name) {
    assert(stream);
    printf("stream: %s\n", name);
}

static NvtxFunctionTable table(const NvtxExportTableCallbacks *callbacks, NvtxCallbackModule module,
                               unsigned expected_size) {
    NvtxFunctionTable found;
    unsigned size;
    int known = callbacks->GetModuleFunctionTable(module, &found, &size);
    assert(known && size == expected_size);
    for (unsigned number = 1; number < size; number++) assert(found[number]);
    return found;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
    const NvtxExportTableVersionInfo *version = export_table(NVTX_ETID_VERSIONINFO);
    assert(version->struct_size == sizeof *version && version->version == NVTX_VERSION);
    version->SetInjectionNvtxVersion(NVTX_VERSION);

    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    assert(callbacks->struct_size == sizeof *callbacks && !export_table(NVTX_ETID_SIZE));
    assert(!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_INVALID, NULL, NULL));
    assert(!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_SIZE, NULL, NULL));
    table(callbacks, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_SIZE);
    table(callbacks, NVTX_CB_MODULE_OPENCL, NVTX_CBID_OPENCL_SIZE);
    table(callbacks, NVTX_CB_MODULE_CUDART, NVTX_CBID_CUDART_SIZE);
    table(callbacks, NVTX_CB_MODULE_SYNC, NVTX_CBID_SYNC_SIZE);

    NvtxFunctionTable core = table(callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_SIZE);
    *core[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create_domain;
    *core[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push;
    *core[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop;
    NvtxFunctionTable cuda = table(callbacks, NVTX_CB_MODULE_CUDA, NVTX_CBID_CUDA_SIZE);
    *cuda[NVTX_CBID_CUDA_NameCuStreamA] = (NvtxFunctionPointer)name_stream;
    return 1;
}

__attribute__((destructor)) static void all_ranges_are_closed(void) { assert(depth == 0); }
