file(GLOB_RECURSE protos RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.proto)
set(generated_root ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_root})

set(generated)
foreach(proto IN LISTS protos)
  string(REGEX REPLACE "\\.proto$" ".pb-c" stem ${generated_root}/${proto})
  add_custom_command(
    OUTPUT ${stem}.c ${stem}.h
    COMMAND ${PROTOC_C} -I. --c_out=${generated_root} ${proto}
    DEPENDS ${proto}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  list(APPEND generated ${stem}.c ${stem}.h)
endforeach()

add_library(stele_proto STATIC ${generated})
target_include_directories(stele_proto SYSTEM PUBLIC ${generated_root})
target_compile_options(stele_proto PRIVATE -Wno-missing-braces)
target_link_libraries(stele_proto PUBLIC PkgConfig::protobuf_c)
