# On x86-64, the device `neon` runs kernels under QEMU. Only the small helper is cross-compiled.
find_program(KERNWAY_ARM_COMPILER aarch64-linux-gnu-g++)
find_program(KERNWAY_ARM_EMULATOR qemu-aarch64)
find_file(KERNWAY_ARM_SLEEF libsleef.so.3 NO_DEFAULT_PATH
  PATHS ${PROJECT_SOURCE_DIR}/build/arm64/usr/lib/aarch64-linux-gnu /usr/lib/aarch64-linux-gnu)

if(NOT KERNWAY_ARM_COMPILER OR NOT KERNWAY_ARM_EMULATOR OR NOT KERNWAY_ARM_SLEEF)
  add_test(NAME conformance.neon COMMAND sh -c
    "echo 'skipped: this needs QEMU, and g++ and SLEEF for AArch64, which `make emulation` installs'; exit 77")
  set_tests_properties(conformance.neon PROPERTIES LABELS conformance SKIP_RETURN_CODE 77)
  return()
endif()

set(helper ${CMAKE_CURRENT_BINARY_DIR}/helper)
add_custom_command(OUTPUT ${helper}
  COMMAND ${KERNWAY_ARM_COMPILER} -std=c++20 -O1 -Wall -Wextra -I ${PROJECT_SOURCE_DIR}/include
    -I ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR}/helper.cpp -o ${helper} -MD -MF ${helper}.d
  DEPENDS helper.cpp
  DEPFILE ${helper}.d
  VERBATIM)

add_library(kernway_neon_provider MODULE provider.cpp ${helper})
target_link_libraries(kernway_neon_provider PRIVATE kernway_providers)
target_include_directories(kernway_neon_provider PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/examples/provider)
target_compile_definitions(kernway_neon_provider PRIVATE
  "EMULATOR=\"${KERNWAY_ARM_EMULATOR}\"" "HELPER=\"${helper}\"" "SLEEF=\"${KERNWAY_ARM_SLEEF}\"")
target_compile_options(kernway_neon_provider PRIVATE -Wall -Wextra -Wno-missing-field-initializers)

# Four billion items take the emulator too long for every run.
add_test(NAME conformance.neon COMMAND kernway_conformance --device=neon --gtest_brief=1 --gtest_filter=-*Past32Bits)
set_tests_properties(conformance.neon PROPERTIES
  LABELS conformance TIMEOUT 600 ENVIRONMENT KERNWAY_PROVIDER_PATH=$<TARGET_FILE:kernway_neon_provider>)
