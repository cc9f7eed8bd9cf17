# Each NAME_fuzzer.c becomes fuzz/NAME_fuzzer in the build tree; the target `fuzzers` builds all.
if(NOT CMAKE_C_COMPILER_ID STREQUAL Clang OR NOT STELE_SANITIZE MATCHES fuzzer-no-link)
  message(FATAL_ERROR
    "STELE_FUZZ needs CC=clang CXX=clang++ and -DSTELE_SANITIZE=address,undefined,fuzzer-no-link")
endif()

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE stele_every_layer stele_test_support)
  # libFuzzer has no C header that declares the entry point.
  target_compile_options(${name} PRIVATE -Wno-missing-prototypes)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
  add_dependencies(fuzzers ${name})
endforeach()
