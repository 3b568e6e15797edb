// Attaches to NVTX as a profiler does, and prints the ranges.
#include <stdio.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

static nvtxRangeId_t start(const char* name) {
  static nvtxRangeId_t ranges;
  printf("start %d %s\n", (int)++ranges, name);
  return ranges;
}

static void end(nvtxRangeId_t range) { printf("end %d\n", (int)range); }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const NvtxExportTableCallbacks* callbacks = get_table(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable table;
  unsigned size;
  if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size)) return 0;
  *table[NVTX_CBID_CORE_RangeStartA] = (NvtxFunctionPointer)start;
  *table[NVTX_CBID_CORE_RangeEnd] = (NvtxFunctionPointer)end;
  return 1;
}
