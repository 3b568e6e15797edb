# For a compiler that runs without the system's LLVM: replaces Llvm.cmake's libraries by static ones, and puts Clang's
# headers beside the compiler.

set(clang_libraries "")
foreach(part Frontend Driver Parse Serialization Sema APINotes Edit Analysis ASTMatchers AST Lex Basic Support)
  find_library(KERNWAY_CLANG_${part}_ARCHIVE libclang${part}.a REQUIRED HINTS ${LLVM_LIBRARY_DIR} NO_DEFAULT_PATH)
  list(APPEND clang_libraries ${KERNWAY_CLANG_${part}_ARCHIVE})
endforeach()

set(back_ends AArch64 X86)
llvm_map_components_to_libnames(llvm_libraries ${back_ends} DebugInfoDWARF FrontendDriver FrontendHLSL FrontendOpenMP
  LTO ObjCARCOpts Option Passes TextAPI WindowsDriver)

# LLD starts every back end, and its link-time optimiser asks for Polly, of which Debian has no archive. Kernway uses
# none of them, and these definitions keep them out of the executable.
set_property(TARGET LLVMExtensions PROPERTY INTERFACE_LINK_LIBRARIES LLVMSupport)
set(left_out "void getPollyPluginInfo() { __builtin_trap(); }\n")
foreach(back_end IN LISTS LLVM_TARGETS_TO_BUILD)
  if(NOT back_end IN_LIST back_ends)
    foreach(part TargetInfo Target TargetMC AsmPrinter AsmParser)
      string(APPEND left_out "extern \"C\" void LLVMInitialize${back_end}${part}() {}\n")
    endforeach()
  endif()
endforeach()
file(CONFIGURE OUTPUT llvm_left_out.cpp CONTENT "${left_out}")
add_library(kernway_llvm_left_out OBJECT "${PROJECT_BINARY_DIR}/llvm_left_out.cpp")
list(APPEND llvm_libraries $<TARGET_OBJECTS:kernway_llvm_left_out> kernway_llvm_left_out)

# LLD links this several times as fast as GNU ld. The archives name libraries, such as Z3, that Kernway never reaches.
add_library(kernway_llvm_linking INTERFACE)
target_link_options(kernway_llvm_linking INTERFACE
  "-B${LLVM_TOOLS_BINARY_DIR}" -fuse-ld=lld LINKER:--as-needed,--gc-sections,--strip-all)
list(APPEND llvm_libraries kernway_llvm_linking)

# All but those for other processors and other languages.
file(GLOB clang_headers "${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include/*.h")
set(foreign "__clang_(cuda|hip)|altivec|hexagon|hlsl|htm|hvx|l(arch|asx|sx)|msa|opencl|riscv|s390|sifive|vec|vel|wasm")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  string(APPEND foreign "|arm")
endif()
list(FILTER clang_headers EXCLUDE REGEX "/(${foreign})[^/]*$")
if(NOT clang_headers)
  message(FATAL_ERROR "Clang's own headers are missing. On Debian: apt-get install libclang-common-19-dev")
endif()
set(KERNWAY_CLANG_RESOURCES "${PROJECT_BINARY_DIR}/libexec/kernway/clang")
file(COPY ${clang_headers} DESTINATION "${KERNWAY_CLANG_RESOURCES}/include")
