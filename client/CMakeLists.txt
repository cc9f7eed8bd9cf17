pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl)
pkg_check_modules(idn2 REQUIRED IMPORTED_TARGET libidn2)

# core/ is shared with the tablet server, which forwards through it; library/ implements stele.h.
stele_layer(stele_client
  DIRECTORY client
  FOLDERS core library include
  USES stele_common PkgConfig::curl PkgConfig::idn2)
target_include_directories(stele_client PUBLIC include)

# libstele is that layer and what it needs of those below, linked into one object in which every
# name but the public ones is local. The pattern leaves out protobuf-c's stele__v1__ names.
set(object ${CMAKE_CURRENT_BINARY_DIR}/stele.o)
add_custom_command(
  OUTPUT ${object}
  COMMAND ${CMAKE_LINKER} -r -o ${object}.whole
          --whole-archive $<TARGET_FILE:stele_client> --no-whole-archive
          $<TARGET_FILE:stele_common> $<TARGET_FILE:stele_proto>
  COMMAND ${CMAKE_OBJCOPY} --wildcard "--keep-global-symbol=stele_[a-z]*" ${object}.whole ${object}
  BYPRODUCTS ${object}.whole
  DEPENDS stele_client stele_common stele_proto
  VERBATIM)
add_custom_target(stele_object DEPENDS ${object})

foreach(kind shared static)
  string(TOUPPER ${kind} type)
  add_library(stele_${kind} ${type} ${object})
  add_dependencies(stele_${kind} stele_object)
  set_target_properties(stele_${kind} PROPERTIES
    OUTPUT_NAME stele LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  target_include_directories(stele_${kind} INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  target_link_libraries(stele_${kind} PRIVATE
    ${GRPC_LIBRARY} ${GPR_LIBRARY} PkgConfig::protobuf_c PkgConfig::xxhash PkgConfig::curl
    PkgConfig::idn2 PkgConfig::crypto Threads::Threads m)
endforeach()
set_target_properties(stele_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} EXPORT_NAME stele)

file(RELATIVE_PATH includes_from_pc_file
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(stele.pc.in stele.pc @ONLY)
install(TARGETS stele_shared EXPORT stele_library COMPONENT library
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS stele_static COMPONENT library)
install(FILES include/stele.h TYPE INCLUDE COMPONENT library)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/stele.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT library)

foreach(example webtable profiles chat trucks)
  add_executable(example-${example} examples/${example}.c)
  target_link_libraries(example-${example} PRIVATE stele_shared)
endforeach()

add_subdirectory(cli)
